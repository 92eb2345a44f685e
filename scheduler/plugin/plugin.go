package plugin

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

// MaxScore is the best score, before the plugin's weight is applied.
const MaxScore = 100

// Filter rules nodes out. A pod that it keeps pending is tried again whenever anything in the View changes.
type Filter interface {
	// Filter returns nil if the pod may run on the node. An error or a panic ends the attempt, which is retried on backoff.
	Filter(View, Pod, Node) (*Rejection, error)
}

// Rejection is a Filter's objection to a node.
type Rejection struct {
	// Reason goes on the pod, after the number of nodes that gave it: "node(s) had no licence".
	// Whoever may read the pod sees it, so it should not name another namespace's objects.
	Reason string
	// Unresolvable says that evicting pods from the node cannot help.
	Unresolvable bool
}

// Score ranks the nodes that pass every filter.
type Score interface {
	// Score returns 0 to MaxScore, or any number if the plugin is also a Normalize.
	Score(View, Pod, Node) (int64, error)
}

// Normalize is a Score that rescales its scores once it has them all.
type Normalize interface {
	Score
	// Normalize brings each score into 0 to MaxScore, in place. They are in the order of the nodes' names.
	Normalize(View, Pod, []NodeScore) error
}

// NodeScore is one node's score.
type NodeScore struct {
	Node  Node
	Score int64
}

// Reserve holds something outside Berth for a pod. Like PreBind and PostBind, it is called
// for many pods at once, may be called twice for one decision, and gets its own copy of the pod.
type Reserve interface {
	// Reserve is called once the decision is in the log, and again by a leader that finds it unfinished.
	Reserve(ctx context.Context, pod *corev1.Pod, node string) error
	// Unreserve is called when it is certain that the decision will never bind the pod, also
	// if Reserve failed or was not reached. If the pod is gone, only its name and UID may be set.
	Unreserve(ctx context.Context, pod *corev1.Pod, node string)
}

// PreBind prepares a node for a pod, after its volumes and devices are ready. An error gives the decision up.
type PreBind interface {
	PreBind(ctx context.Context, pod *corev1.Pod, node string) error
}

// PostBind is told that a pod was bound.
type PostBind interface {
	PostBind(ctx context.Context, pod *corev1.Pod, node string)
}
