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
	containers := slices.Concat(in.Pod.Value.Spec.InitContainers, in.Pod.Value.Spec.Containers)
	s := &scorer{most: mostBytesPerContainer * int64(max(1, len(containers)))}
	for i := range containers {
		name := containers[i].Image
		if strings.LastIndex(name, ":") <= strings.LastIndex(name, "/") {
			name += ":latest"
		}
		if known := in.Cluster.Image(name); known != nil {
			// An image on few nodes counts for less, or those nodes would draw every pod.
			share := float64(known.Nodes) / float64(len(in.Cluster.Nodes))
			s.images = append(s.images, image{name, int64(float64(known.Size()) * share)})
		}
	}
	if len(s.images) == 0 {
		return framework.Scoring{Scorer: s}
	}
	return framework.Scoring{Scorer: s, Key: fmt.Sprintf("%#v", *s)}
}

type image struct {
	name  string
	worth int64
}

func (i image) on(node *cluster.Node) bool {
	return slices.ContainsFunc(node.Object.Status.Images, func(has corev1.ContainerImage) bool { return slices.Contains(has.Names, i.name) })
}

type scorer struct {
	images []image
	most   int64
}

func (s *scorer) Score(nodes cluster.Set, scores []int64) {
	for i, node := range nodes.All() {
		var sum int64
		for _, image := range s.images {
			if image.on(node) {
				sum += image.worth
			}
		}
		scores[i] = framework.MaxScore * (min(max(sum, leastBytes), s.most) - leastBytes) / (s.most - leastBytes)
	}
}

func (s *scorer) Explain(node *cluster.Node) string {
	var names []string
	for _, image := range s.images {
		if image.on(node) && !slices.Contains(names, image.name) {
			names = append(names, image.name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "had the image " + strings.Join(names, ", ")
}
