package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Image is what the nodes report of one image name.
type Image struct {
	Nodes int
	sizes map[int64]int
}

// Size is the largest that any node reports, so it does not depend on the order in which they came.
func (i *Image) Size() int64 { return slices.Max(slices.Collect(maps.Keys(i.sizes))) }

// Image returns nil for a name that no node has.
func (c *Cluster) Image(name string) *Image { return c.images[name] }

func (c *Cluster) countImages(node *corev1.Node, sign int) {
	if node == nil {
		return
	}
	seen := map[string]bool{}
	for _, reported := range node.Status.Images {
		for _, name := range reported.Names {
			if !seen[name] {
				seen[name] = true
				c.countImage(name, reported.SizeBytes, sign)
			}
		}
	}
}

func (c *Cluster) countImage(name string, size int64, sign int) {
	image := c.images[name]
	if image == nil {
		image = &Image{sizes: map[int64]int{}}
		c.images[name] = image
	}
	image.sizes[size] += sign
	if image.sizes[size] == 0 {
		delete(image.sizes, size)
	}
	image.Nodes += sign
	if image.Nodes == 0 {
		delete(c.images, name)
	}
}
