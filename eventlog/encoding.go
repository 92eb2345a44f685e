package eventlog

import "github.com/berth-scheduler/berth/eventlog/wire"

// The order of the fields in this file is the stored format, and bytes that a release has written must stay readable.
// So a new type of event takes the next number, and a new field goes at the end of its body's wire.Tail.

// CodeBody writes or reads a body behind its type.
func CodeBody(c *wire.Coder, body *Body) {
	var t Type
	if !c.Reading() {
		t = (*body).Type()
	}
	wire.Enum(c, &t, TypeEpoch, lastType)
	if c.Err() != nil {
		return
	}
	if c.Reading() {
		*body = newBody[t]()
	}
	(*body).Code(c)
}

var newBody = [...]func() Body{
	TypeEpoch:      func() Body { return &Epoch{} },
	TypeObserved:   func() Body { return &Observed{} },
	TypeSynced:     func() Body { return &Synced{} },
	TypeTick:       func() Body { return &Tick{} },
	TypeAnswer:     func() Body { return &Answer{} },
	TypeDecision:   func() Body { return &Decision{} },
	TypeVerdict:    func() Body { return &Verdict{} },
	TypeOutcome:    func() Body { return &Outcome{} },
	TypeCheckpoint: func() Body { return &Checkpoint{} },
	TypePause:      func() Body { return &Pause{} },
	TypeSetAside:   func() Body { return &SetAside{} },
	TypeProgress:   func() Body { return &Progress{} },
	TypeDeferral:   func() Body { return &Deferral{} },

	TypeGroupDecision: func() Body { return &GroupDecision{} },
	TypeOutage:        func() Body { return &Outage{} },
	TypeOverdraft:     func() Body { return &Overdraft{} },
}

// CodeKind writes or reads a kind.
func CodeKind(c *wire.Coder, k *Kind) { wire.Enum(c, k, KindPod, lastKind) }

// CodeKey writes or reads a key.
func CodeKey(c *wire.Coder, k *Key) {
	wire.String(c, &k.Namespace)
	wire.String(c, &k.Name)
}

// CodeRef writes or reads a reference.
func CodeRef(c *wire.Coder, r *Ref) {
	CodeKey(c, &r.Key)
	wire.String(c, &r.UID)
}

// Type implements Body.
func (*Epoch) Type() Type { return TypeEpoch }

// Code implements Body.
func (e *Epoch) Code(c *wire.Coder) {
	tail := wire.NewTail(e.Release != "")
	wire.String(c, &e.Identity)
	wire.String(c, &e.Version)
	wire.Uint(c, &e.Rules)
	wire.EnumWithTail(c, &e.Mode, ModeLive, ModeSimulated, &tail)
	wire.String(c, &e.Cluster)
	wire.Bytes(c, &e.Config)
	wire.String(c, &e.Break)
	if tail.Next(c) {
		wire.String(c, &e.Release)
	}
}

// Type implements Body.
func (*Observed) Type() Type { return TypeObserved }

// Code implements Body.
func (o *Observed) Code(c *wire.Coder) {
	tail := wire.NewTail(len(o.Delta) > 0, o.AdopterKind != "", o.AdopterName != "")
	CodeKind(c, &o.Kind)
	wire.EnumWithTail(c, &o.Op, OpAdded, OpDeleted, &tail)
	wire.Uint(c, &o.Version)
	wire.String(c, &o.Manager)
	CodeRef(c, &o.Ref)
	if len(o.Delta) > 0 {
		wire.Bytes(c, new([]byte)) // the delta stands in for the object
	} else {
		wire.Bytes(c, &o.Object)
	}
	if tail.Next(c) {
		wire.Bytes(c, &o.Delta)
	}
	if tail.Next(c) {
		wire.String(c, &o.AdopterKind)
	}
	if tail.Next(c) {
		wire.String(c, &o.AdopterName)
	}
}

// Type implements Body.
func (*Synced) Type() Type { return TypeSynced }

// Code implements Body.
func (s *Synced) Code(c *wire.Coder) {
	wire.List(c, &s.Kinds, func(c *wire.Coder, k *SyncedKind) {
		CodeKind(c, &k.Kind)
		wire.Uint(c, &k.Version)
		wire.Bool(c, &k.Restored)
	})
}

// Type implements Body.
func (*Tick) Type() Type { return TypeTick }

// Code implements Body.
func (*Tick) Code(*wire.Coder) {}

// Type implements Body.
func (*Answer) Type() Type { return TypeAnswer }

// Code implements Body.
func (a *Answer) Code(c *wire.Coder) {
	CodeRef(c, &a.Pod)
	wire.Enum(c, &a.Topic, TopicDevices, TopicPreempt)
	wire.String(c, &a.Error)
	wire.List(c, &a.Nodes, func(c *wire.Coder, n *NodeAnswer) {
		wire.String(c, &n.Name)
		wire.Enum(c, &n.Reply, ReplyApproved, ReplyUnresolvable)
		wire.String(c, &n.Reason)
		wire.Int(c, &n.Score)
		wire.List(c, &n.Victims, CodeRef)
		wire.Int(c, &n.Violations)
		wire.Int(c, &n.Allocation)
		wire.Uint(c, &n.Supply)
	})
	wire.List(c, &a.Allocations, wire.Bytes)
	wire.Uint(c, &a.Demand)
	wire.Uint(c, &a.Slices)
}

// Type implements Body.
func (*Decision) Type() Type { return TypeDecision }

// Code implements Body.
func (d *Decision) Code(c *wire.Coder) {
	tail := wire.NewTail(d.Refusal != 0, len(d.Requeued) > 0, d.Extended != nil, d.Held != "")
	CodeRef(c, &d.Pod)
	wire.Uint(c, &d.Version)
	wire.Uint(c, &d.WokenBy)
	wire.EnumWithTail(c, &d.Action, ActionBind, ActionWithdraw, &tail)
	wire.Enum(c, &d.Cause, CauseArrived, CausePeriodic)
	wire.List(c, &d.Answers, wire.Uint)
	wire.String(c, &d.Node)
	wire.List(c, &d.Volumes, func(c *wire.Coder, v *VolumeChoice) {
		CodeRef(c, &v.Claim)
		wire.String(c, &v.Volume)
	})
	wire.List(c, &d.Claims, func(c *wire.Coder, claim *ClaimChoice) {
		CodeRef(c, &claim.Claim)
		wire.Uint(c, &claim.Version)
		wire.Bytes(c, &claim.Allocation)
	})
	wire.List(c, &d.Victims, CodeRef)
	wire.List(c, &d.Displaced, CodeRef)
	wire.List(c, &d.Rejections, func(c *wire.Coder, r *Rejection) {
		wire.String(c, &r.Plugin)
		wire.String(c, &r.Reason)
		wire.Int(c, &r.Nodes)
	})
	wire.String(c, &d.Message)
	wire.Uint(c, &d.Withdraws)
	if tail.Next(c) {
		wire.Enum(c, &d.Refusal, 0, lastRefusal)
	}
	if tail.Next(c) {
		wire.List(c, &d.Requeued, CodeRef)
	}
	if tail.Next(c) {
		codeExtended(c, &d.Extended)
	}
	if tail.Next(c) {
		wire.String(c, &d.Held)
	}
}

// Type implements Body.
func (*Verdict) Type() Type { return TypeVerdict }

// Code implements Body.
func (v *Verdict) Code(c *wire.Coder) {
	CodeRef(c, &v.Pod)
	wire.String(c, &v.Node)
	wire.String(c, &v.Chosen)
	wire.Enum(c, &v.Agreement, AgreementTop, AgreementUnknown)
	wire.Int(c, &v.Score)
	wire.Int(c, &v.BestScore)
	wire.String(c, &v.Reason)
}

// Type implements Body.
func (*Outcome) Type() Type { return TypeOutcome }

// Code implements Body.
func (o *Outcome) Code(c *wire.Coder) {
	tail := wire.NewTail(o.Webhook != "", o.RefusedVictim != Ref{})
	wire.Uint(c, &o.Decision)
	CodeKey(c, &o.Pod)
	wire.EnumWithTail(c, &o.Result, ResultDone, ResultMoot, &tail)
	wire.String(c, &o.Error)
	wire.List(c, &o.Written, func(c *wire.Coder, w *Write) {
		CodeKind(c, &w.Kind)
		CodeKey(c, &w.Key)
		wire.Uint(c, &w.Version)
	})
	if tail.Next(c) {
		wire.String(c, &o.Webhook)
	}
	if tail.Next(c) {
		CodeRef(c, &o.RefusedVictim)
	}
}

// Type implements Body.
func (*Checkpoint) Type() Type { return TypeCheckpoint }

// Code implements Body.
func (p *Checkpoint) Code(c *wire.Coder) {
	wire.String(c, &p.Snapshot)
	wire.Uint(c, &p.At)
	wire.String(c, &p.Digest)
}

// Type implements Body.
func (*Pause) Type() Type { return TypePause }

// Code implements Body.
func (p *Pause) Code(c *wire.Coder) {
	// Lifted is stored as an enumeration, whose spare bit can announce a tail.
	wire.Bool(c, &p.Lifted)
	wire.String(c, &p.Namespace)
	wire.String(c, &p.Webhook)
	wire.String(c, &p.Message)
}

// Type implements Body.
func (*SetAside) Type() Type { return TypeSetAside }

// Code implements Body.
func (s *SetAside) Code(c *wire.Coder) {
	// This body has no enumeration of its own, so it stores a zero whose spare bit can announce a tail later.
	var spare uint8
	wire.Enum(c, &spare, 0, 0)
	CodeRef(c, &s.Pod)
	wire.String(c, &s.Reason)
}

// Type implements Body.
func (*Deferral) Type() Type { return TypeDeferral }

// Code implements Body.
func (d *Deferral) Code(c *wire.Coder) {
	var spare uint8 // as in SetAside
	wire.Enum(c, &spare, 0, 0)
	CodeRef(c, &d.Pod)
	CodeRef(c, &d.YieldsTo)
}

// Type implements Body.
func (*Progress) Type() Type { return TypeProgress }

// Code implements Body.
func (p *Progress) Code(c *wire.Coder) {
	wire.Uint(c, &p.Decision)
	CodeRef(c, &p.Pod)
	wire.Enum(c, &p.Step, StepBlocked, StepWithdrawn)
	wire.String(c, &p.Error)
	wire.String(c, &p.Webhook)
}
