package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog/quantity"
	"github.com/berth-scheduler/berth/projector"
)

// Shape is what follows from a pod's spec alone. Pods with equal specs share one.
type Shape struct {
	Usage Usage
	Ports []Port
	Terms *Terms // nil without pod affinity or anti-affinity

	claims []string // named in persistentVolumeClaim volumes; each once
	spec   *projector.Spec
	users  int
}

// AnyIP is the host address that conflicts with every other.
const AnyIP = "0.0.0.0"

// Port is a host port that a pod holds for as long as it runs.
type Port struct {
	IP       string
	Protocol corev1.Protocol
	Number   int32
}

func (c *Cluster) acquireShape(pod *projector.Pod) *Shape {
	shape := c.shapes[pod.Spec]
	if shape == nil {
		shape = &Shape{
			Usage:  c.usage(pod.Value),
			Ports:  hostPorts(&pod.Value.Spec),
			Terms:  parseTerms(pod.Value.Spec.Affinity),
			claims: claimNames(&pod.Value.Spec),
			spec:   pod.Spec,
		}
		c.shapes[pod.Spec] = shape
	}
	shape.users++
	return shape
}

func (c *Cluster) releaseShape(shape *Shape) {
	shape.users--
	c.dropShapeIfUnused(shape)
}

func (c *Cluster) dropShapeIfUnused(shape *Shape) {
	switch {
	case shape.users > 0:
	case c.pinned:
		c.unused.shapes[shape] = struct{}{}
	default:
		delete(c.shapes, shape.spec)
	}
}

func claimNames(spec *corev1.PodSpec) (names []string) {
	for i := range spec.Volumes {
		if claim := spec.Volumes[i].PersistentVolumeClaim; claim != nil {
			names = append(names, claim.ClaimName)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func hostPorts(spec *corev1.PodSpec) (ports []Port) {
	collect := func(container *corev1.Container) {
		for _, p := range container.Ports {
			if p.HostPort > 0 {
				ports = append(ports, Port{IP: cmp.Or(p.HostIP, AnyIP), Protocol: cmp.Or(p.Protocol, corev1.ProtocolTCP), Number: p.HostPort})
			}
		}
	}
	for i := range spec.InitContainers {
		if quantity.IsSidecar(&spec.InitContainers[i]) {
			collect(&spec.InitContainers[i])
		}
	}
	for i := range spec.Containers {
		collect(&spec.Containers[i])
	}
	return ports
}
