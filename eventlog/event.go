package eventlog

import (
	"time"

	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Event is one entry of the log. Events are immutable once numbered.
type Event struct {
	Seq  uint64    // from 1, with no gap
	Time time.Time // UTC, whole microseconds; never goes back
	Body Body
}

// Body is one of *Epoch, *Observed, *Synced, *Tick, *Answer, *Decision,
// *Verdict, *Outcome, *Checkpoint, *Pause, *SetAside, *Progress, *Deferral, *GroupDecision, *Outage and *Overdraft.
type Body interface {
	Type() Type
	// Code writes or reads the body's fields.
	Code(*wire.Coder)
}

// Epoch says that a writer takes over.
type Epoch struct {
	Identity string `json:"identity"` // the process, unique for each start
	Version  string `json:"version"`
	Rules    uint32 `json:"rules"` // the rules revision
	Mode     Mode   `json:"mode"`
	Cluster  string `json:"cluster"` // the UID of the kube-system namespace
	Config   []byte `json:"-"`       // the defaulted configuration as JSON, without credentials
	// Break is set on the first Epoch of a chain that replaces a damaged one, and says what was lost.
	Break string `json:"break,omitempty"`
	// Release is the Kubernetes release whose rules apply, such as "1.34". Epochs of format 1 have none, which means 1.34.
	Release string `json:"release,omitempty"`
}

// Observed is one object added, changed or deleted.
type Observed struct {
	Kind Kind `json:"kind"`
	Op   Op   `json:"op"`
	Ref
	Version uint64 `json:"resourceVersion"`
	Manager string `json:"manager,omitempty"` // the field manager that made the change, if that is known
	// Object is the trimmed object as Kubernetes protobuf, without its
	// resourceVersion. It is empty when the object was deleted. It is not
	// stored if there is a Delta, so a reader gets it from Whole.
	Object []byte `json:"-"`
	// Delta, if set, is a changed object as its difference from the version that was logged before.
	Delta []byte `json:"-"`
	// AdopterKind and AdopterName name a pod's new controller if a Delta gives it one,
	// so that pods can be indexed by owner without a fold.
	AdopterKind string `json:"-"`
	AdopterName string `json:"-"`
}

// Synced says that the state equals a view of each of these kinds.
type Synced struct {
	Kinds []SyncedKind `json:"kinds"`
}

// SyncedKind is the view from which one kind was reconciled.
type SyncedKind struct {
	Kind     Kind   `json:"kind"`
	Version  uint64 `json:"resourceVersion"`
	Restored bool   `json:"restored,omitempty"` // etcd went back, so versions start again from here
}

// Tick says that time passed.
type Tick struct{}

// Verdict is what a shadow made of another scheduler's binding, on the state just before it.
type Verdict struct {
	Pod       Ref       `json:"pod"`
	Node      string    `json:"node"`             // where the other scheduler bound it
	Chosen    string    `json:"chosen,omitempty"` // where Berth would have
	Agreement Agreement `json:"agreement"`
	Score     int64     `json:"score"`            // of Node
	BestScore int64     `json:"bestScore"`        // of Chosen
	Reason    string    `json:"reason,omitempty"` // why Node was infeasible, or why Berth cannot tell
}

// Outcome is what the API server made of a decision.
type Outcome struct {
	Decision uint64  `json:"decision"`
	Pod      Key     `json:"pod"`
	Result   Result  `json:"result"`
	Error    string  `json:"error,omitempty"`
	Written  []Write `json:"written,omitempty"` // volumes, claims and victims, also on failure
	Webhook  string  `json:"webhook,omitempty"` // the admission webhook or policy whose refusal Error is
	// RefusedVictim is the victim whose deletion Webhook refused, if that is what it refused.
	RefusedVictim Ref `json:"refusedVictim,omitzero"`
}

// Write is a change that the binder made, or found already made. An evicted victim has no version.
type Write struct {
	Kind Kind `json:"kind"`
	Key
	Version uint64 `json:"resourceVersion,omitempty"`
}

// Checkpoint says that a snapshot of the state just after event At is stored.
type Checkpoint struct {
	Snapshot string `json:"snapshot"`
	At       uint64 `json:"at"`
	Digest   string `json:"digest"` // the state's, in hex
}

// Pause says that writes for a namespace's pods keep failing, so that only one of them is tried at a time, or that this is over.
// It is logged because those pods are then passed over, whatever their priority.
type Pause struct {
	Namespace string `json:"namespace"`
	Lifted    bool   `json:"lifted,omitempty"`
	Webhook   string `json:"webhook,omitempty"` // the admission webhook at fault, if the API server named one
	Message   string `json:"message,omitempty"` // the last failure
}

// SetAside says that an attempt for a pod ran too long or panicked. The pod is refused from here on, until its
// spec or labels change, or an Epoch brings another version of Berth or another configuration.
type SetAside struct {
	Pod    Ref    `json:"pod"`
	Reason string `json:"reason"`
}

// Progress says what a later leader, or a reader, must know of a binding that has no outcome yet.
type Progress struct {
	Decision uint64 `json:"decision"`
	Pod      Ref    `json:"pod"`
	Step     Step   `json:"step"`
	// These say what blocks it, or why it is withdrawn.
	Error   string `json:"error,omitempty"`
	Webhook string `json:"webhook,omitempty"`
}
