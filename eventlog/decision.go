package eventlog

import "slices"

// Decision is the core's answer for one pod. It carries all that the fold and the binder need.
type Decision struct {
	Pod     Ref    `json:"pod"`
	Version uint64 `json:"resourceVersion"` // of the pod, as the decision saw it
	Action  Action `json:"action"`
	Cause   Cause  `json:"cause"`
	WokenBy uint64 `json:"wokenBy,omitempty"` // the event behind Cause
	// Answers are the Answer events that the decision read.
	Answers []uint64 `json:"answers,omitempty"`

	// Node is where the pod is bound; for every other action, the pod's nomination from now on.
	Node    string         `json:"node,omitempty"`
	Volumes []VolumeChoice `json:"volumes,omitempty"`
	// Claims are reserved by ActionBind, or deallocated by ActionReject.
	Claims []ClaimChoice `json:"claims,omitempty"`

	Victims   []Ref `json:"victims,omitempty"`   // most important first
	Displaced []Ref `json:"displaced,omitempty"` // lower pods that lose their nomination to Node
	// Requeued are those of the Victims that are not bound yet, and whose bindings are withdrawn in place of a deletion.
	Requeued []Ref `json:"requeued,omitempty"`

	Rejections []Rejection `json:"rejections,omitempty"`
	Message    string      `json:"message,omitempty"` // the text of the PodScheduled condition

	Withdraws uint64 `json:"withdraws,omitempty"` // the decision that ActionWithdraw takes back

	Refusal Refusal `json:"refusal,omitempty"` // of ActionReject, if the pod was not tried on any node

	// Extended is one of Claims. ActionBind creates it, and any other action deletes it, for which only its name is set.
	Extended *ExtendedClaim `json:"extendedClaim,omitempty"`

	// Held is the node on which room is held for a member of a gang that has waited long. Other pods leave that room as they
	// do a nominee's. It is not written to the pod, where an autoscaler would take it for room that has been found.
	Held string `json:"held,omitempty"`
}

// HasPreBindWork reports whether volumes or claims must be written before a binding.
func (d *Decision) HasPreBindWork() bool { return len(d.Volumes)+len(d.Claims) > 0 }

// Evicted returns the Victims that are not Requeued.
func (d *Decision) Evicted() []Ref {
	if len(d.Requeued) == 0 {
		return d.Victims
	}
	return slices.DeleteFunc(slices.Clone(d.Victims), func(victim Ref) bool { return slices.Contains(d.Requeued, victim) })
}

// VolumeChoice settles one PersistentVolumeClaim that waits for its first consumer.
type VolumeChoice struct {
	Claim  Ref    `json:"claim"`
	Volume string `json:"volume,omitempty"` // empty: provision one for the node
}

// ClaimChoice settles one ResourceClaim.
type ClaimChoice struct {
	Claim   Ref    `json:"claim"`
	Version uint64 `json:"resourceVersion"` // as the decision saw it
	// Allocation is a resourcev1.AllocationResult as protobuf; empty if the claim has its devices already.
	Allocation []byte `json:"-"`
}

// Rejection is one bar of the histogram of a pod that fits nowhere.
type Rejection struct {
	Plugin string `json:"plugin"`
	Reason string `json:"reason"`
	Nodes  int    `json:"nodes"`
}

// Deferral says that a pod had its first turn, and that its decision waits for the extenders
// while other pods go on. It changes nothing in the state.
type Deferral struct {
	Pod Ref `json:"pod"`
	// YieldsTo is set if the wait is for their reply about another pod, whose room this one would have taken.
	YieldsTo Ref `json:"yieldsTo,omitzero"`
}

// Answer is what the extenders or the device allocator replied about a pod, or how they failed.
type Answer struct {
	Pod   Ref          `json:"pod"`
	Topic Topic        `json:"topic"`
	Error string       `json:"error,omitempty"`
	Nodes []NodeAnswer `json:"nodes,omitempty"` // one for each node asked about, by name

	// The rest is for TopicDevices. With it the core tells, from the state alone, whether a reply still holds.
	Allocations [][]byte `json:"-"` // the distinct sets of devices that Nodes refer to
	Demand      uint64   `json:"-"` // a hash of the claims' specs and of their classes
	Slices      uint64   `json:"-"` // the highest version among the nodes' ResourceSlices
}

// NodeAnswer is the part of an Answer that is about one node.
type NodeAnswer struct {
	Name   string `json:"name"`
	Reply  Reply  `json:"reply"`
	Reason string `json:"reason,omitempty"`

	Score      int64 `json:"score,omitempty"`      // TopicFilter: all extenders' weighted scores
	Victims    []Ref `json:"victims,omitempty"`    // TopicPreempt
	Violations int   `json:"violations,omitempty"` // TopicPreempt: broken disruption budgets

	Allocation int    `json:"-"` // TopicDevices, approved: an index into Allocations
	Supply     uint32 `json:"-"` // TopicDevices: a hash of the node's devices and of which were in use
}
