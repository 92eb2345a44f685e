package eventlog

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// GroupKey names a group of pods, whose object need not exist. The zero value is no group.
type GroupKey struct {
	Kind Kind `json:"kind"` // one for which IsGroup holds
	Key
}

// IsZero reports whether the key names no group.
func (k GroupKey) IsZero() bool { return k.Kind == 0 }

// Compare orders groups by namespace, name and kind.
func (k GroupKey) Compare(other GroupKey) int {
	return cmp.Or(k.Key.Compare(other.Key), cmp.Compare(k.Kind, other.Kind))
}

// GroupOf returns the group that a pod names, or the zero key. Of several, Kubernetes' own counts, and then the coscheduling plugin's.
func GroupOf(pod *corev1.Pod) GroupKey {
	named := func(kind Kind, name string) GroupKey {
		return GroupKey{Kind: kind, Key: Key{Namespace: pod.Namespace, Name: name}}
	}
	if group := pod.Spec.SchedulingGroup; group != nil && group.PodGroupName != nil {
		return named(KindPodGroup, *group.PodGroupName)
	}
	if name := pod.Labels[podgroup.CoschedulingLabel]; name != "" {
		return named(KindCoschedulingPodGroup, name)
	}
	if name := pod.Annotations[podgroup.VolcanoAnnotation]; name != "" {
		return named(KindVolcanoPodGroup, name)
	}
	return GroupKey{}
}

// GroupDecision is the core's answer for a group. It is the header of a run: Count ordinary Decisions follow
// at once, each for one member. A run counts only when it is complete.
type GroupDecision struct {
	Group   GroupKey    `json:"group"`
	UID     types.UID   `json:"uid,omitempty"` // empty if the group's object does not exist
	Action  GroupAction `json:"action"`
	Reason  GroupReason `json:"reason,omitempty"` // why the members wait
	Count   int         `json:"count"`
	Cause   Cause       `json:"cause"`
	WokenBy uint64      `json:"wokenBy,omitempty"`

	// These two are what the search was given besides the state.
	Answers []uint64 `json:"answers,omitempty"` // Answer events, each about some member
	MayHold bool     `json:"mayHold,omitempty"` // the group was tried because it had waited long enough for a hold

	Profile  string `json:"profile"`
	Priority int32  `json:"priority"`
	Minimum  int    `json:"minimum"`
	Counted  int    `json:"counted"`          // the members that had a node or had succeeded
	Fit      int    `json:"fit"`              // the pending members for which there is a node
	Domain   string `json:"domain,omitempty"` // the topology domain that was chosen, or that came closest
	Message  string `json:"message,omitempty"`

	HoldUntil time.Time `json:"holdUntil,omitzero"` // of GroupHold
	// NoHoldAt is the Nodes' highest version when a search last found that no hold would help, or 0.
	NoHoldAt uint64 `json:"noHoldAt,omitempty"`
}

// Type implements Body.
func (*GroupDecision) Type() Type { return TypeGroupDecision }

// Code implements Body.
func (d *GroupDecision) Code(c *wire.Coder) {
	CodeGroupKey(c, &d.Group)
	wire.String(c, &d.UID)
	wire.Enum(c, &d.Action, GroupBind, GroupAdmit)
	wire.Enum(c, &d.Reason, 0, lastGroupReason)
	wire.Int(c, &d.Count)
	wire.Enum(c, &d.Cause, CauseArrived, CausePeriodic)
	wire.Uint(c, &d.WokenBy)
	wire.List(c, &d.Answers, wire.Uint)
	wire.Bool(c, &d.MayHold)
	wire.String(c, &d.Profile)
	wire.Int(c, &d.Priority)
	wire.Int(c, &d.Minimum)
	wire.Int(c, &d.Counted)
	wire.Int(c, &d.Fit)
	wire.String(c, &d.Domain)
	wire.String(c, &d.Message)
	wire.Time(c, &d.HoldUntil)
	wire.Uint(c, &d.NoHoldAt)
}

// CodeGroupKey writes or reads a group's key.
func CodeGroupKey(c *wire.Coder, k *GroupKey) {
	CodeKind(c, &k.Kind)
	CodeKey(c, &k.Key)
}

// GroupAction is what a GroupDecision asks for.
type GroupAction uint8

// The actions for a group.
const (
	GroupBind    GroupAction = iota + 1 // every Decision of the run binds a member
	GroupPreempt                        // the run nominates members, and evicts victims for some
	GroupReject                         // the members wait
	GroupHold                           // the members wait, and room is held for them until HoldUntil
	GroupAdmit                          // a Volcano group may become Inqueue; no Decision follows
)

func (a GroupAction) String() string {
	return nameOf(a, "bind", "preempt", "reject", "hold", "admit")
}

// MarshalText makes JSON show the name.
func (a GroupAction) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// GroupReason says why a group's members wait.
type GroupReason uint8

// The reasons.
const (
	GroupMissing       GroupReason = iota + 1 // its object does not exist, or is not recorded
	GroupUnsupported                          // it needs a feature that Berth lacks
	GroupInvalid                              // its members contradict each other or the group
	GroupTooFewMembers                        // too few of its members exist and are ready
	GroupNoRoom                               // its minimum does not fit now
	GroupNeverFits                            // its minimum would not fit even an empty cluster
	GroupAwaitsVictims                        // its victims are still terminating
	GroupExtraMembers                         // it has its minimum, and further members do not fit

	lastGroupReason = GroupExtraMembers
)

func (r GroupReason) String() string {
	return nameOf(r, "missing", "unsupported", "invalid", "tooFewMembers", "noRoom", "neverFits", "awaitsVictims", "extraMembers")
}

// MarshalText makes JSON show the name.
func (r GroupReason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }
