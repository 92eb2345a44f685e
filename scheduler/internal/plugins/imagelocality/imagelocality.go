// Package imagelocality prefers nodes that already have the pod's images.
package imagelocality

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Images below the first size in all are not worth a detour; above the second for each container, all are equal.
const (
	leastBytes            = 23 << 20
	mostBytesPerContainer = 1000 << 20
)

// Name is the plugin's name in a configuration.
const Name = "ImageLocality"

type plugin struct{}

// New returns the plugin.
func New(framework.Settings) (framework.Plugin, error) { return plugin{}, nil }

func (plugin) Scope() framework.Scope { return framework.NodeObject }

func (plugin) PreScore(in framework.Input) framework.Scoring {
	spec := &in.Pod.Value.Spec
	s := &scorer{most: mostBytesPerContainer * int64(max(1, len(spec.InitContainers)+len(spec.Containers)))}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			s.add(in.Cluster, containers[i].Image)
		}
	}
	if len(s.images) == 0 {
		return framework.Scoring{Scorer: s}
	}
	return framework.Scoring{Scorer: s, Key: fmt.Sprintf("%d %#v", s.most, s.images)}
}

type image struct {
	name       string
	worth      int64 // for one container
	containers int64
}

type scorer struct {
	images []image        // those that some node has, each once
	index  map[string]int // into images, by name
	most   int64
}

func (s *scorer) add(c *cluster.Cluster, name string) {
	if strings.LastIndex(name, ":") <= strings.LastIndex(name, "/") {
		name += ":latest"
	}
	if at, added := s.index[name]; added {
		s.images[at].containers++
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
	share := float64(known.Nodes) / float64(len(c.Nodes))
	s.images = append(s.images, image{name: name, worth: int64(float64(known.Size()) * share), containers: 1})
}

// appendPresent appends the indexes of the images that a node has, in order.
func (s *scorer) appendPresent(present []int, node *cluster.Node) []int {
	if len(s.images) == 0 {
		return present
	}
	for _, reported := range node.Object.Status.Images {
		for _, name := range reported.Names {
			if at, wanted := s.index[name]; wanted {
				present = append(present, at)
			}
		}
	}
	slices.Sort(present)
	return slices.Compact(present)
}

func (s *scorer) Score(nodes cluster.Set, scores []int64) {
	var present []int
	for i, node := range nodes.All() {
		present = s.appendPresent(present[:0], node)
		var sum int64
		for _, at := range present {
			sum += s.images[at].worth * s.images[at].containers
		}
		scores[i] = framework.MaxScore * (min(max(sum, leastBytes), s.most) - leastBytes) / (s.most - leastBytes)
	}
}

func (s *scorer) Explain(node *cluster.Node) string {
	var names []string
	for _, at := range s.appendPresent(nil, node) {
		names = append(names, s.images[at].name)
	}
	if len(names) == 0 {
		return ""
	}
	return "had the image " + strings.Join(names, ", ")
}
