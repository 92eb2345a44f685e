package plugin

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
)

// View is the cluster as the log has it, with the decisions that are still being carried
// out. Nothing can be changed through it. It and what it yields are valid only during the call.
//
// Objects are trimmed as the log trims them: of annotations, only the declared ones are there.
// Amounts are in millicores for CPU, and in whole units, such as bytes, for all else.
type View interface {
	// Nodes yields the nodes by name.
	Nodes() iter.Seq[Node]
	// Node returns nil if there is no such node.
	Node(name string) Node
	// Namespace returns a copy, or nil.
	Namespace(name string) *corev1.Namespace
}

// Node is a node with the pods that count against it. During a dry run of preemption
// the victims are missing from it. A pod that is nominated to it may be present.
type Node interface {
	Metadata
	Allocatable(corev1.ResourceName) int64
	// Requested is the sum of the pods' requests.
	Requested(corev1.ResourceName) int64
	// Pods yields the pods by namespace and name.
	Pods() iter.Seq[Pod]
	// Object returns a copy, which costs far more than the other methods.
	Object() *corev1.Node
}

// Pod is the pod that is being placed, or one on a node.
type Pod interface {
	Metadata
	Namespace() string
	Priority() int32
	// Request counts init containers, sidecars and overhead as the scheduler does.
	Request(corev1.ResourceName) int64
	// Terminating is true from a pod's deletion, or from the decision to preempt it.
	Terminating() bool
	// Object returns a copy, which costs far more than the other methods. It lacks the Ready condition.
	Object() *corev1.Pod
}

// Metadata is what nodes and pods have in common.
type Metadata interface {
	Name() string
	Label(key string) (value string, ok bool)
	// Annotation finds only the keys in the plugin's Definition.
	Annotation(key string) (value string, ok bool)
}
