package projector

import (
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Open is a decision that has no outcome yet, or that still reserves something.
type Open struct {
	Seq  uint64
	Time time.Time
	*eventlog.Decision
	Result    eventlog.Result // 0 until the outcome
	Withdrawn bool
	ByUID     bool // its binding may have been sent without a version
	// WithdrawalBlocked means that its pod was to be requeued for a preemptor, and that the binding could not be stopped.
	WithdrawalBlocked bool
	Holds             []Hold
	// Run is the GroupDecision that it belongs to, or 0.
	Run uint64
}

// Hold is a reservation. It ends on evidence, never on a timer. A hold on a
// pod is its room if the decision binds, and its mark as a victim if it preempts.
type Hold struct {
	Kind eventlog.Kind
	eventlog.Key
	Until uint64 // the version that the binder wrote to a volume or claim; 0 before the outcome
}

// Open returns an open decision, or nil.
func (s *State) Open(seq uint64) *Open { return s.open[seq] }

// OpenCount returns the number of open decisions.
func (s *State) OpenCount() int { return len(s.open) }

// OpenDecisions returns the open decisions, oldest first.
func (s *State) OpenDecisions() []*Open {
	all := make([]*Open, 0, len(s.open))
	for _, seq := range slices.Sorted(maps.Keys(s.open)) {
		all = append(all, s.open[seq])
	}
	return all
}

// Holders returns the decisions that reserve a volume or claim, oldest first.
func (s *State) Holders(kind eventlog.Kind, key eventlog.Key) []*Open {
	return s.held[objectID{kind, key}]
}

// link makes a hold visible from the object that it is on.
func (s *State) link(open *Open, hold Hold) {
	s.saveLink(hold)
	switch {
	case hold.Kind != eventlog.KindPod:
		id := objectID{hold.Kind, hold.Key}
		s.held[id] = append(s.held[id], open)
	case open.Action == eventlog.ActionBind:
		s.Pod(hold.Key).Placement = open
	default:
		s.Pod(hold.Key).Eviction = open
	}
}

func (s *State) unlink(open *Open, hold Hold) {
	s.saveLink(hold)
	switch {
	case hold.Kind != eventlog.KindPod:
		id := objectID{hold.Kind, hold.Key}
		s.held[id] = slices.DeleteFunc(slices.Clone(s.held[id]), func(o *Open) bool { return o == open })
		if len(s.held[id]) == 0 {
			delete(s.held, id)
		}
	case open.Action == eventlog.ActionBind:
		s.Pod(hold.Key).Placement = nil
	default:
		s.Pod(hold.Key).Eviction = nil
	}
}

// hold reserves an object for a decision.
func (s *State) hold(open *Open, kind eventlog.Kind, key eventlog.Key) {
	hold := Hold{Kind: kind, Key: key}
	open.Holds = append(open.Holds, hold)
	s.link(open, hold)
	s.touch(kind, key)
}

// release ends the holds for which ended is true, and closes the decision if nothing is left of it.
func (s *State) release(open *Open, ended func(*Hold) bool) {
	s.saveOpen(open)
	kept := open.Holds[:0]
	for i := range open.Holds {
		hold := &open.Holds[i]
		if !ended(hold) {
			kept = append(kept, *hold)
			continue
		}
		s.unlink(open, *hold)
		s.touch(hold.Kind, hold.Key)
	}
	open.Holds = kept
	if open.Result != 0 && len(kept) == 0 {
		saveKey(s, s.open, open.Seq)
		delete(s.open, open.Seq)
	}
	s.markDirty(entryID{table: tableOpen, seq: open.Seq})
}

func (o *Open) code(c *wire.Coder) {
	tail := wire.NewTail(o.ByUID, o.WithdrawalBlocked, o.Run != 0)
	wire.Uint(c, &o.Seq)
	wire.Time(c, &o.Time)
	o.Code(c)
	wire.EnumWithTail(c, &o.Result, 0, eventlog.ResultMoot, &tail)
	wire.Bool(c, &o.Withdrawn)
	wire.List(c, &o.Holds, func(c *wire.Coder, h *Hold) {
		eventlog.CodeKind(c, &h.Kind)
		eventlog.CodeKey(c, &h.Key)
		wire.Uint(c, &h.Until)
	})
	if tail.Next(c) {
		wire.Bool(c, &o.ByUID)
	}
	if tail.Next(c) {
		wire.Bool(c, &o.WithdrawalBlocked)
	}
	if tail.Next(c) {
		wire.Uint(c, &o.Run)
	}
}
