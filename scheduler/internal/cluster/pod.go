package cluster

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Pod is a pod that has not finished, at one moment. It never changes: an event replaces it.
type Pod struct {
	Priority    int32
	Terminating bool  // a victim counts from its decision on
	Preempted   bool  // terminating because a scheduler preempted it
	Started     int64 // Unix seconds; the latest possible if it has not started
	Usage       *Usage
	Shape       *Shape
	Cohort      *Cohort

	Node      *Node            // where it counts; nil while it is pending
	Nominated *Node            // where room is kept for it
	Held      bool             // Nominated is room that is held for its gang, and no nomination
	Group     *projector.Group // nil for a lone pod
	Reserved  uint64           // the open decision that holds its room; 0 once it is seen bound

	eventlog.Ref
	Version uint64
	Value   *corev1.Pod
}

// CompareImportance orders pods from the last to be preempted to the first.
func CompareImportance(a, b *Pod) int {
	if a.Priority != b.Priority {
		return cmp.Compare(b.Priority, a.Priority)
	}
	if a.Started != b.Started {
		return cmp.Compare(a.Started, b.Started)
	}
	return a.Compare(b.Key)
}

// syncPod replaces a pod by its present version. The new one is added before the old one is removed,
// so that a shape or a cohort that both use is not dropped and built again.
func (c *Cluster) syncPod(key eventlog.Key) (before, after *Pod) {
	before = c.pods[key]
	if pod := c.State.Pod(key); pod != nil && !pod.Finished() {
		after = c.newPod(pod, before)
		c.pods[key] = after
		if countsAlike(before, after) {
			c.swapPod(before, after)
			return before, after
		}
		c.addPod(after)
	} else {
		delete(c.pods, key)
	}
	if before != nil {
		c.removePod(before)
	}
	// The start time matters because it orders the victims of a preemption.
	if SameLoad(before, after) && before.Started == after.Started {
		return before, after
	}
	for _, pod := range []*Pod{before, after} {
		if pod != nil {
			c.noteEdit(pod.Node)
		}
	}
	return before, after
}

// SameLoad reports whether two versions of a pod take the same resources on the same node.
func SameLoad(a, b *Pod) bool {
	return a != nil && b != nil && a.Node == b.Node && a.Shape == b.Shape && a.Usage.equal(b.Usage)
}

// countsAlike reports whether two versions of a pod add the same to every count, and have the same
// place among their node's pods. That is so for most changes, such as when a binding is observed.
func countsAlike(before, after *Pod) bool {
	return SameLoad(before, after) && after.Node != nil && after.Reserved <= before.Reserved &&
		before.Cohort == after.Cohort && before.Terminating == after.Terminating && before.Started == after.Started
}

// swapPod does what addPod and removePod together would for two versions that count alike.
func (c *Cluster) swapPod(before, after *Pod) {
	swap := func(pods []*Pod) { pods[slices.Index(pods, before)] = after }
	swap(after.Node.Pods)
	after.eachClaim(func(claim eventlog.Key) { swap(c.claimUsers[claim]) })
	c.releaseCohort(before.Cohort)
	c.releaseShape(before.Shape)
}

func (c *Cluster) newPod(from *projector.Pod, before *Pod) *Pod {
	value := from.Value
	pod := &Pod{
		Ref: from.Ref, Version: from.Version, Value: value,
		Terminating: from.Terminating(), Preempted: from.Preempted(), Started: math.MaxInt64,
	}
	pod.Priority = ptr.Deref(value.Spec.Priority, 0)
	if value.Status.StartTime != nil {
		pod.Started = value.Status.StartTime.Unix()
	}
	pod.Shape = c.acquireShape(from)
	pod.Usage = &pod.Shape.Usage
	sameSpec := before != nil && before.Shape == pod.Shape
	if sameSpec && sameLabels(before.Value.Labels, value.Labels) {
		pod.Cohort = before.Cohort
		pod.Cohort.users++
	} else {
		pod.Cohort = c.acquireCohort(from.Namespace, value.Labels, pod.Shape.Terms)
	}
	if from.Placement != nil {
		pod.Reserved = from.Placement.Seq
	}
	if c.Behaviours.SchedulesGroups {
		pod.Group = from.Group
	}
	nominated := cmp.Or(from.Nominated, from.Held)
	if name := from.Node(); name != "" {
		pod.Node = c.nodeEntry(name)
		if c.Behaviours.InPlacePodVerticalScaling && mayBeResizing(value) {
			pod.Usage = new(c.usageWhileResizing(value))
		}
	} else if nominated != "" && !pod.Terminating && c.serves(value.Spec.SchedulerName) {
		pod.Nominated = c.nodeEntry(nominated)
		pod.Held = from.Nominated == ""
	}
	return pod
}

// sameLabels is quick for two versions of a pod, which nearly always share one map.
func sameLabels(a, b map[string]string) bool {
	return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer() || maps.Equal(a, b)
}

func (c *Cluster) addPod(pod *Pod) {
	if node := pod.Nominated; node != nil {
		node.Nominees = insert(node.Nominees, pod)
		c.nominated[node] = struct{}{}
		c.noteEdit(node)
		c.countPlaced(pod, +1)
	}
	node := pod.Node
	if node == nil {
		return
	}
	node.Pods = insert(node.Pods, pod)
	node.count(pod.Usage, +1)
	if pod.Reserved > node.LastChosen {
		node.LastChosen = c.State.LastChosen(node.Name)
	}
	c.countPlaced(pod, +1)
	pod.eachClaim(func(claim eventlog.Key) { c.claimUsers[claim] = append(c.claimUsers[claim], pod) })
}

func (c *Cluster) removePod(pod *Pod) {
	if node := pod.Nominated; node != nil {
		node.Nominees = without(node.Nominees, pod)
		if len(node.Nominees) == 0 {
			delete(c.nominated, node)
		}
		c.noteEdit(node)
		c.countPlaced(pod, -1)
		c.dropIfUnused(node)
	}
	if node := pod.Node; node != nil {
		node.Pods = without(node.Pods, pod)
		node.count(pod.Usage, -1)
		c.countPlaced(pod, -1)
		pod.eachClaim(func(claim eventlog.Key) {
			c.claimUsers[claim] = without(c.claimUsers[claim], pod)
			if len(c.claimUsers[claim]) == 0 {
				delete(c.claimUsers, claim)
			}
		})
		c.dropIfUnused(node)
	}
	c.releaseCohort(pod.Cohort)
	c.releaseShape(pod.Shape)
}

func (p *Pod) eachClaim(visit func(eventlog.Key)) {
	for _, name := range p.Shape.claims {
		visit(eventlog.Key{Namespace: p.Namespace, Name: name})
	}
}
