package storage

import (
	"maps"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Relabelled reports whether a change adds an object or alters its labels.
func Relabelled(change *cluster.Change) bool {
	return change.New != nil && (change.Old == nil || !maps.Equal(change.Old.Value().GetLabels(), change.New.Value().GetLabels()))
}

// Unmounted returns the pod whose volumes a change takes off a node, or nil.
func Unmounted(change *cluster.Change) *cluster.Pod {
	return mountedOnlyIn(change.Before, change.After)
}

// Mounted returns the pod whose volumes a change puts on a node, or nil.
func Mounted(change *cluster.Change) *cluster.Pod { return mountedOnlyIn(change.After, change.Before) }

// mountedOnlyIn returns one version of a pod if it has volumes on a node that the other version has not.
// A nominated pod counts as on its node, because it keeps lower pods off its volumes too.
func mountedOnlyIn(pod, other *cluster.Pod) *cluster.Pod {
	if pod == nil || len(pod.Value.Spec.Volumes) == 0 || (pod.Node == nil && pod.Nominated == nil) {
		return nil
	}
	if other != nil && other.Node == pod.Node && other.Nominated == pod.Nominated && other.Shape == pod.Shape {
		return nil
	}
	return pod
}
