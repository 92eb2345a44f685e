package eventlog

// The numbers of every enumeration here are stored: new values go at the end.

// Type tells the bodies apart.
type Type uint8

// The types of event.
const (
	TypeEpoch Type = iota + 1
	TypeObserved
	TypeSynced
	TypeTick
	TypeAnswer
	TypeDecision
	TypeVerdict
	TypeOutcome
	TypeCheckpoint
	TypePause
	TypeSetAside
	TypeProgress
	TypeDeferral
	TypeGroupDecision
	TypeOutage
	TypeOverdraft

	lastType = TypeOverdraft
)

func (t Type) String() string {
	return nameOf(t, "Epoch", "Observed", "Synced", "Tick", "Answer", "Decision", "Verdict", "Outcome", "Checkpoint", "Pause",
		"SetAside", "Progress", "Deferral", "GroupDecision", "Outage", "Overdraft")
}

// MarshalText makes JSON show the name.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// Mode says what a writer does.
type Mode uint8

// The modes.
const (
	ModeLive      Mode = iota + 1 // schedules a cluster
	ModeShadow                    // watches another scheduler
	ModeSimulated                 // plays the API server too
)

func (m Mode) String() string {
	return nameOf(m, "live", "shadow", "simulated")
}

// MarshalText makes JSON show the name.
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// Op is what happened to an object.
type Op uint8

// The changes to an object.
const (
	OpAdded Op = iota + 1
	OpChanged
	OpDeleted
)

func (o Op) String() string {
	return nameOf(o, "added", "changed", "deleted")
}

// MarshalText makes JSON show the name.
func (o Op) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// Action is what a decision asks for.
type Action uint8

// The actions.
const (
	ActionBind     Action = iota + 1 // bind the pod to Node
	ActionPreempt                    // evict Victims and nominate Node
	ActionReject                     // the pod fits nowhere
	ActionError                      // the attempt could not be completed
	ActionWithdraw                   // take back an open decision
)

func (a Action) String() string {
	return nameOf(a, "bind", "preempt", "reject", "error", "withdraw")
}

// MarshalText makes JSON show the name.
func (a Action) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// Refusal says why a pod was rejected without a look at any node. No new node would help such a pod,
// so its condition does not have the reason Unschedulable, on which autoscalers act.
type Refusal uint8

// The refusals.
const (
	RefusalUnsupported Refusal = iota + 1 // the pod needs a feature that Berth lacks
	RefusalSetAside                       // an earlier attempt for the pod ran too long or panicked
	RefusalDeviceClass                    // the pod needs devices of a class that has not opted in to Berth
	RefusalTooLarge                       // the pod is past a limit on its size
	RefusalGroup                          // the pod's group is missing, short of members or invalid

	lastRefusal = RefusalGroup
)

func (r Refusal) String() string {
	return nameOf(r, "unsupported", "setAside", "deviceClass", "tooLarge", "group")
}

// MarshalText makes JSON show the name.
func (r Refusal) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// Cause says why a pod was tried.
type Cause uint8

// The causes.
const (
	CauseArrived  Cause = iota + 1 // it was created, or its last gate was lifted
	CauseEpoch                     // a writer took over
	CauseChange                    // the cluster changed in a way that might help
	CauseBackoff                   // an earlier attempt or its binding failed
	CausePeriodic                  // the five-minute safety net
)

func (c Cause) String() string {
	return nameOf(c, "arrived", "epoch", "change", "backoff", "periodic")
}

// MarshalText makes JSON show the name.
func (c Cause) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Result is how a decision ended.
type Result uint8

// The results.
const (
	ResultDone     Result = iota + 1 // carried out
	ResultConflict                   // the pod had changed; nothing was bound
	ResultFailed                     // refused or given up, and the binding can no longer land
	ResultMoot                       // the pod is gone, or bound elsewhere
)

func (r Result) String() string {
	return nameOf(r, "done", "conflict", "failed", "moot")
}

// MarshalText makes JSON show the name.
func (r Result) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// Step is how far a binding has come that has no outcome yet.
type Step uint8

// The steps.
const (
	StepBlocked      Step = iota + 1 // its writes fail, and its room cannot be freed because one may still land
	StepBindByUID                    // from now on it may be sent without a version, which no write can fence
	StepGiveUp                       // it can no longer land, and what was reserved for it is about to be undone
	StepClaimCreated                 // the claim for its extended resources exists, and is about to be allocated
	StepWithdrawn                    // it is not to be sent, because its gang or its pod can no longer be bound
)

func (s Step) String() string {
	return nameOf(s, "blocked", "bindByUID", "giveUp", "claimCreated", "withdrawn")
}

// MarshalText makes JSON show the name.
func (s Step) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Topic is what a question was about.
type Topic uint8

// The topics.
const (
	TopicDevices Topic = iota + 1 // the device allocator
	TopicFilter                   // the extenders' filter and prioritize
	TopicPreempt                  // the extenders' preempt
)

func (t Topic) String() string {
	return nameOf(t, "devices", "filter", "preempt")
}

// MarshalText makes JSON show the name.
func (t Topic) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// Reply is an answer for one node.
type Reply uint8

// The replies.
const (
	ReplyApproved     Reply = iota + 1
	ReplyRefused            // preemption may help
	ReplyUnresolvable       // preemption cannot help
)

func (r Reply) String() string {
	return nameOf(r, "approved", "refused", "unresolvable")
}

// MarshalText makes JSON show the name.
func (r Reply) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// Agreement says how another scheduler's choice stands among Berth's.
type Agreement uint8

// The degrees of agreement.
const (
	AgreementTop        Agreement = iota + 1 // among the top-scored nodes
	AgreementLower                           // feasible, but another node scores higher
	AgreementInfeasible                      // Berth's filters reject the node
	AgreementUnknown                         // Berth cannot tell
)

func (a Agreement) String() string {
	return nameOf(a, "top", "lower", "infeasible", "unknown")
}

// MarshalText makes JSON show the name.
func (a Agreement) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

func nameOf[T ~uint8](value T, names ...string) string {
	if value == 0 || int(value) > len(names) {
		return ""
	}
	return names[value-1]
}
