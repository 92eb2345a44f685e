package framework

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Settings is what a plugin is built from, once for each profile.
type Settings struct {
	Args       *config.Args
	Behaviours config.Behaviours
}

// Plugin is also any of Gate, Refuser, FilterPlugin, ScorePlugin and Waker.
type Plugin interface {
	Scope() Scope
}

// Scope says what a plugin reads, and so for how long its results can be kept.
type Scope uint8

// A plugin with one of the first two scopes is local: of the pod it reads only the spec.
const (
	NodeObject Scope = iota // the Node object
	NodePods                // the Node object, and the specs and usage of the pods on it
	Everything              // nothing is kept, and the plugin must be a Waker if it rejects
)

// Input is the attempt that a plugin prepares for.
type Input struct {
	Cluster *cluster.Cluster
	Pod     *cluster.Pod
	Devices *eventlog.Answer // the allocator's reply in this attempt, if there is one yet
}

// Gate keeps a pod from being tried, with no Event and no condition.
type Gate interface {
	// Gate returns what the pod waits for, or "".
	Gate(Input) string
}

// Refuser is a FilterPlugin that can reject a pod before any filter runs, for a reason that no new node would cure.
type Refuser interface {
	// Refuse returns the refusal and the pod's message, or zero.
	Refuse(Input) (eventlog.Refusal, string)
}

// Waker is asked about each change while a pod that it rejected or gated is
// waiting. It must be true whenever the change might help; a needless true
// costs one attempt. A change in which neither Before nor After is on a node
// is not offered.
type Waker interface {
	Wakes(Input, *cluster.Change) bool
}
