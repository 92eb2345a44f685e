package noderesources

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// demand is what a pod asks of one scored resource.
type demand struct {
	cluster.Amount
	weight int64
	// withDevices replaces the cluster's amounts of a resource that a DeviceClass serves.
	withDevices *cluster.ResourceArrays
}

// amounts returns how much a node has of the resource, and how much is in use by the given measure.
func (d *demand) amounts(node *cluster.Node, used func(*cluster.Node, corev1.ResourceName) int64) (size, inUse int64) {
	if d.withDevices != nil {
		return d.withDevices.Allocatable[node.Slot], d.withDevices.Requested[node.Slot]
	}
	return node.Allocatable.Get(d.Name), used(node, d.Name)
}

// scoring completes the result of PreScore.
func scoring(scorer framework.Scorer, key string, readsDevices bool) framework.Scoring {
	if readsDevices {
		return framework.Scoring{Scorer: scorer, ReadsEverything: true}
	}
	return framework.Scoring{Scorer: scorer, Key: key}
}

// demands returns what a pod asks of the scored resources, and a key that is equal for equal demands. It leaves
// out the scalars that the pod does not ask for, so that a GPU node is not ranked by its idle GPUs.
func demands(scored []configv1.ResourceSpec, request cluster.Request) (list []demand, key string) {
	var bytes []byte
	for _, spec := range scored {
		name := corev1.ResourceName(spec.Name)
		if value := request.Get(name); value > 0 || cluster.IsBasic(name) {
			amount := cluster.Amount{Name: name, Value: value}
			list = append(list, demand{Amount: amount, weight: spec.Weight})
			bytes = appendAmount(bytes, amount)
		}
	}
	return list, string(bytes)
}

// arraysOf is small enough to be inlined, so for the usual few resources it allocates nothing.
func arraysOf(nodes cluster.Set, list []demand) []*cluster.ResourceArrays {
	return appendArrays(make([]*cluster.ResourceArrays, 0, 4), nodes.Cluster, list)
}

func appendArrays(arrays []*cluster.ResourceArrays, c *cluster.Cluster, list []demand) []*cluster.ResourceArrays {
	for i := range list {
		if list[i].withDevices != nil {
			arrays = append(arrays, list[i].withDevices)
		} else {
			arrays = append(arrays, c.Resource(list[i].Name))
		}
	}
	return arrays
}

// describeUse says how full the node would be with the pod.
func describeUse(list []demand, node *cluster.Node, used func(*cluster.Node, corev1.ResourceName) int64) string {
	var parts []string
	for _, d := range list {
		if size, inUse := d.amounts(node, used); size > 0 {
			parts = append(parts, fmt.Sprintf("%d%% %s", percent(inUse+d.Value, size), d.Name))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "would be at " + strings.Join(parts, ", ")
}

// percent truncates. Neither number is negative, and dividing them unsigned is quicker.
func percent(part, whole int64) int64 { return int64(uint64(part*100) / uint64(whole)) }
