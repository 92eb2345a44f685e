// Package imagelocality prefers nodes that already have the pod's images.
package imagelocality

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// A node scores 0 with up to minBytes of the pod's images, and the most with maxBytesPerContainer for each container.
const (
	minBytes             = 23 << 20
	maxBytesPerContainer = 1000 << 20
)

// Name is the plugin's name in a configuration.
const Name = "ImageLocality"

type plugin struct{}

// New returns the plugin.
func New(framework.Settings) (framework.Plugin, error) { return plugin{}, nil }

func (plugin) Scope() framework.Scope { return framework.NodeObject }

func (plugin) PreScore(in framework.Input) framework.Scoring {
	spec := &in.Pod.Value.Spec
	behaviours := &in.Cluster.Behaviours
	s := &scorer{}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			s.add(in.Cluster, containers[i].Image)
		}
	}
	count := len(spec.InitContainers) + len(spec.Containers)
	for i := range spec.Volumes {
		source := spec.Volumes[i].Image
		if source == nil || !behaviours.ScoresImageVolumes {
			continue
		}
		s.add(in.Cluster, source.Reference)
		if behaviours.ImageVolumesRaiseTheMaximum {
			count++
		}
	}
	s.maxBytes = maxBytesPerContainer * int64(max(1, count))
	// If no node has any of the images, every node scores 0, so all such pods share the empty key.
	var key []byte
	for _, image := range s.images {
		key = fmt.Appendf(key, "%q %d %d %d ", image.name, image.scaledSize, image.uses, s.maxBytes)
	}
	return framework.Scoring{Scorer: s, Key: string(key)}
}

type image struct {
	*cluster.Image
	name       string
	scaledSize int64 // its size, times the share of the nodes that have it
	uses       int64 // how many of the pod's containers and volumes name it
}

type scorer struct {
	images   []image        // those that some node has, each once
	index    map[string]int // into images, by name
	maxBytes int64
}

// add counts one use of an image. A name without a tag means the tag "latest".
func (s *scorer) add(c *cluster.Cluster, name string) {
	if strings.LastIndex(name, ":") <= strings.LastIndex(name, "/") {
		name += ":latest"
	}
	if at, added := s.index[name]; added {
		s.images[at].uses++
		return
	}
	known := c.Image(name)
	if known == nil {
		return
	}
	if s.index == nil {
		s.index = map[string]int{}
	}
	s.index[name] = len(s.images)
	// An image on few nodes counts for less, or those nodes would draw every pod.
	share := float64(known.Nodes()) / float64(len(c.Nodes))
	s.images = append(s.images, image{Image: known, name: name, scaledSize: int64(float64(known.Size()) * share), uses: 1})
}

func (s *scorer) Score(nodes cluster.Set, scores []int64) {
	clear(scores)
	for _, image := range s.images {
		for i, node := range nodes.All() {
			if image.IsOn(node) {
				scores[i] += image.scaledSize * image.uses
			}
		}
	}
	for i, sum := range scores {
		scores[i] = framework.MaxScore * (min(max(sum, minBytes), s.maxBytes) - minBytes) / (s.maxBytes - minBytes)
	}
}

func (s *scorer) Explain(node *cluster.Node) string {
	var names []string
	for _, image := range s.images {
		if image.IsOn(node) {
			names = append(names, image.name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "had the image " + strings.Join(names, ", ")
}
