package census

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
)

// Workload is how a controller's pods stand at one moment. Each pod is placed, pending, terminating or finished.
type Workload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`

	// Wanted and NeverCreated are nil if the controller is gone, or is of a kind that the log does not record.
	Wanted       *int `json:"wanted"`
	NeverCreated *int `json:"neverCreated"`
	Placed       int  `json:"placed"`
	OnDeadNodes  int  `json:"onDeadNodes"` // those of Placed whose node is not ready, or gone
	Pending      int  `json:"pending"`
	Stuck        int  `json:"stuck"` // those of Terminating that are stuck
	Finished     int  `json:"finished"`

	Reasons     []PendingReason  `json:"pendingReasons"` // the commonest first
	Terminating []TerminatingPod `json:"terminating"`    // the stuck ones first
	Refusals    []Refusal        `json:"refusals,omitempty"`
	Rollout     *Rollout         `json:"rollout,omitempty"`
	// FromReplicaSets says that the Deployment is not recorded, so Wanted is the sum of its ReplicaSets' replicas.
	FromReplicaSets bool `json:"fromReplicaSets,omitempty"`
}

// PendingReason counts the pods that wait for the same thing.
type PendingReason struct {
	Reason  string `json:"reason"`
	Count   int    `json:"count"`
	Example string `json:"example"` // the name of one
}

// TerminatingPod is a pod that is being deleted.
type TerminatingPod struct {
	eventlog.Ref
	Node     string    `json:"node,omitempty"`
	Deadline time.Time `json:"deadline"` // the end of its grace period
	DeadNode bool      `json:"deadNode,omitempty"`
	Stuck    bool      `json:"stuck"` // the deadline has passed, or its node is dead and cannot report its end
}

// Refusal is a ReplicaSet whose pods the API server does not let it create.
type Refusal struct {
	ReplicaSet string `json:"replicaSet"`
	Reason     string `json:"reason"`
}

// Rollout is a Deployment's newest ReplicaSet, while older ones still have pods.
type Rollout struct {
	ReplicaSet string `json:"replicaSet"`
	Placed     int    `json:"placed"`
}

// WorkloadOf counts the pods of a controller. now decides which are overdue; before the last event, it counts as that event's time.
func WorkloadOf(core *scheduler.Core, namespace string, owner store.Owner, now time.Time) *Workload {
	state := core.State()
	if now.Before(state.Time()) {
		now = state.Time()
	}
	w := &Workload{Kind: owner.Kind, Namespace: namespace, Name: owner.Name, Reasons: []PendingReason{}, Terminating: []TerminatingPod{}}
	pods := podsOf(state, namespace, owner)
	reasons := groupReasons{}
	for _, pod := range pods {
		switch OutcomeOf(state, pod) {
		case OutcomeFinished:
			w.Finished++
		case OutcomeTerminating:
			w.addTerminating(state, pod, now)
		case OutcomePending:
			w.addPending(pendingOf(core, pod, now, reasons))
		case OutcomeOnDeadNode:
			w.Placed++
			w.OnDeadNodes++
		case OutcomePlaced:
			w.Placed++
		}
	}
	slices.SortStableFunc(w.Reasons, func(a, b PendingReason) int { return cmp.Compare(b.Count, a.Count) })
	w.countWanted(state, pods)
	return w
}

func podsOf(state *projector.State, namespace string, owner store.Owner) []*projector.Pod {
	owners := NewOwners(state)
	return state.PodsWhere(func(pod *projector.Pod) bool { return pod.Namespace == namespace && owners.Owns(owner, pod.Value) })
}

func (w *Workload) addPending(pod Pending) {
	w.Pending++
	reason := pod.Why()
	i := slices.IndexFunc(w.Reasons, func(r PendingReason) bool { return r.Reason == reason })
	if i < 0 {
		i = len(w.Reasons)
		w.Reasons = append(w.Reasons, PendingReason{Reason: reason, Example: pod.Name})
	}
	w.Reasons[i].Count++
}

func (w *Workload) addTerminating(state *projector.State, pod *projector.Pod, now time.Time) {
	t := TerminatingPod{Ref: pod.Ref, Node: pod.Value.Spec.NodeName, Deadline: pod.Value.DeletionTimestamp.UTC()}
	t.DeadNode = t.Node != "" && isDead(state, t.Node)
	t.Stuck = t.DeadNode || now.After(t.Deadline)
	at := len(w.Terminating)
	if t.Stuck {
		at = w.Stuck
		w.Stuck++
	}
	w.Terminating = slices.Insert(w.Terminating, at, t)
}

func isDead(state *projector.State, name string) bool {
	node := state.Node(name)
	return node == nil || Unusable(node) == NotReady
}
