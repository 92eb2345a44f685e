package framework

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Settings is what a plugin is built from, once for each profile.
type Settings struct {
	Args       *config.Args      // the profile's pluginConfig, with defaults filled in
	Behaviours config.Behaviours // how the rules of this Epoch differ from those of others
}

// Plugin is what every built-in plugin implements. To do anything it must also be
// a [Gate], a [FilterPlugin] or a [ScorePlugin]. It may be a [Refuser] and a [Waker] too.
type Plugin interface {
	Scope() Scope
}

// Scope says what a plugin reads, and so for how long its results can be cached.
type Scope uint8

// A plugin with one of the first two scopes is local. Of the pod it may read only the spec, and not the name, namespace or labels.
const (
	// NodeObject reads the Node object. A result is cached until that changes. A change to its annotations wakes no pod.
	NodeObject Scope = iota
	// NodePods also reads the specs and usage of the node's pods. A result is cached until the node or one of those changes.
	NodePods
	// Everything may read the whole cluster, and the pod's namespace, labels and controller too. Nothing is cached, unless the plugin gives a key.
	// A filter must not decide by the pod's name or annotations, because waiting pods that differ only in those share one wait set.
	Everything
)

// LabelReader is a Filter or a Scorer, of the scope NodeObject, that needs to be asked about only one node of each cluster.Pool.
type LabelReader interface {
	// NodeLabels returns the labels that it reads. It returns false if it reads anything of a node but those and the taints.
	NodeLabels() ([]string, bool)
}

// Input is the pod that a plugin is asked about, and the cluster as it is now.
type Input struct {
	Cluster *cluster.Cluster
	Pod     *cluster.Pod
	Devices *eventlog.Answer // the device allocator's reply in this attempt, if there is one yet
	// GroupDevices takes the place of Devices while a gang is tried. It has the replies about all of its members.
	GroupDevices []*eventlog.Answer
	// OwnFilter is for PreScore of a plugin that is not local. It is what its PreFilter made in this attempt, if that was run.
	OwnFilter Filter
}

// Gate is kube-scheduler's PreEnqueue. It keeps a pod from being tried, with no Event and no condition.
type Gate interface {
	// Gate returns what the pod waits for, or "" if it may be tried.
	Gate(Input) string
}

// Refuser is a FilterPlugin that can reject a pod before any filter runs, for a reason that no new node would cure.
type Refuser interface {
	// Refuse returns the kind of refusal and the pod's message, or zero and "" to let the attempt go on.
	Refuse(Input) (eventlog.Refusal, string)
}

// Waker is kube-scheduler's queueing hint. While a pod that the plugin rejected or gated is waiting, it
// is asked about each change. Changes to pods that are on no node, before or after, are not offered.
//
// A local filter need not be a Waker. If any other filter is not one, every change wakes the pods
// that it rejected. If a Gate is not one, only a change to the pod itself wakes that pod.
type Waker interface {
	// Wakes must return true whenever the change might help the pod. A needless true costs only one attempt.
	Wakes(Input, *cluster.Change) bool
}
