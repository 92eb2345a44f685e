package cluster

import (
	"maps"
	"slices"
)

// Image is what the nodes report of one image name.
type Image struct {
	nodes map[*Node]struct{}
	sizes map[int64]int
}

// Nodes returns how many nodes have the image.
func (i *Image) Nodes() int { return len(i.nodes) }

// IsOn reports whether a node has the image. The node must not be a copy.
func (i *Image) IsOn(node *Node) bool {
	_, has := i.nodes[node]
	return has
}

// Size is the largest that any node reports, so it does not depend on the order in which they came.
func (i *Image) Size() int64 { return slices.Max(slices.Collect(maps.Keys(i.sizes))) }

// Image returns nil for a name that no node has.
func (c *Cluster) Image(name string) *Image { return c.images[name] }

// countImages adds (+1) or takes away (-1) what a node's Object reports. Of a name that comes twice, the first counts.
func (c *Cluster) countImages(node *Node, sign int) {
	if node.Object == nil {
		return
	}
	for _, reported := range node.Object.Status.Images {
		for _, name := range reported.Names {
			if sign > 0 {
				c.addImage(node, name, reported.SizeBytes)
			} else {
				c.removeImage(node, name, reported.SizeBytes)
			}
		}
	}
}

func (c *Cluster) addImage(node *Node, name string, size int64) {
	image := c.images[name]
	if image == nil {
		image = &Image{nodes: map[*Node]struct{}{}, sizes: map[int64]int{}}
		c.images[name] = image
	}
	if !image.IsOn(node) {
		image.nodes[node] = struct{}{}
		image.sizes[size]++
	}
}

func (c *Cluster) removeImage(node *Node, name string, size int64) {
	image := c.images[name]
	if image == nil || !image.IsOn(node) {
		return
	}
	delete(image.nodes, node)
	image.sizes[size]--
	if image.sizes[size] == 0 {
		delete(image.sizes, size)
	}
	if len(image.nodes) == 0 {
		delete(c.images, name)
	}
}
