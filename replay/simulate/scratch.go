package simulate

import (
	"context"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// origin is when a simulation starts. It is fixed so that equal inputs give equal logs.
var origin = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// Scratch is a private state on which events can be made up. It calls no extender, and it waits for the device
// allocator. After its first error it does nothing more, so a caller may take many steps and then check Err once.
type Scratch struct {
	// Now is the time of the next event, unless the last one is later.
	Now time.Time
	// Sink, if set, is given each event after it is folded.
	Sink func(eventlog.Event) error
	// Respond, if set, answers the core's questions in the place of the device allocator.
	Respond func(context.Context, *scheduler.Question) *eventlog.Answer
	// Templates are those of the workloads that were given to Begin.
	Templates Templates

	core    *scheduler.Core
	state   *projector.State
	trimmer *trim.Trimmer
	err     error

	made madePods // among the objects that were given to Begin

	folded           func(eventlog.Body) // tells the Model, if there is one, of each event
	beforePreemption func()              // may run a trial on the state that a preemption was decided on

	boundPod []byte // memory that each binding takes over from the one before
}

// NewScratch goes on from a state. The caller must not change that state afterwards.
func NewScratch(state *projector.State, options scheduler.Options) (*Scratch, error) {
	options.NoExtenders = true
	options.NoSafetyNet = true
	core, err := scheduler.New(state, options)
	if err != nil {
		return nil, err
	}
	return TakeOver(core, options.Registry), nil
}

// TakeOver goes on from a core that has followed a log. If that core has extenders, the caller must set Respond.
func TakeOver(core *scheduler.Core, registry scheduler.Registry) *Scratch {
	return &Scratch{Now: core.State().Time(), core: core, state: core.State(), trimmer: trim.NewTrimmer(registry.Annotations())}
}

// Begin makes the Scratch's first events: an Epoch, the objects in order, and Synced.
func (s *Scratch) Begin(settings *config.Config, objects []eventlog.Object) error {
	s.made = madeIn(objects)
	s.Templates = TemplatesOf(objects)
	s.load(settings, objects)
	s.sync()
	return s.err
}

func (s *Scratch) load(settings *config.Config, objects []eventlog.Object) {
	s.Now = origin
	s.Emit(&eventlog.Epoch{
		Identity: "simulate", Version: scheduler.Version(), Rules: scheduler.Rules, Release: settings.Release,
		Mode: eventlog.ModeSimulated, Config: settings.Encode(),
	})
	// The state keeps its own copy of each object. Forgetting the original at once lets the collector free it, unless
	// the caller still needs it, so a large cluster is never in memory twice.
	objects = slices.Clone(objects)
	for i := range objects {
		s.Put(objects[i])
		objects[i] = nil
	}
}

// Resume begins a new Epoch on a state that has its objects already.
func (s *Scratch) Resume(epoch *eventlog.Epoch) {
	s.Emit(epoch)
	s.sync()
}

func (s *Scratch) sync() {
	synced := &eventlog.Synced{}
	for kind := range eventlog.Kinds() {
		synced.Kinds = append(synced.Kinds, eventlog.SyncedKind{Kind: kind, Version: s.state.Highest(kind)})
	}
	s.Emit(synced)
}

// Core returns the core, for reading and for Next. Events reach it through Emit.
func (s *Scratch) Core() *scheduler.Core { return s.core }

// Err returns the first failure.
func (s *Scratch) Err() error { return s.err }

// Emit numbers an event and folds it.
func (s *Scratch) Emit(body eventlog.Body) (seq uint64) {
	if s.err != nil {
		return 0
	}
	if s.Now.Before(s.state.Time()) {
		s.Now = s.state.Time()
	}
	e := eventlog.Event{Seq: s.state.Seq() + 1, Time: s.Now, Body: body}
	s.err = s.core.Apply(e)
	if s.err == nil && s.folded != nil {
		s.folded(body)
	}
	if s.err == nil && s.Sink != nil {
		s.err = s.Sink(e)
	}
	return e.Seq
}

// Put trims an object and adds it, or replaces the one of that name. It returns the object's new version.
func (s *Scratch) Put(object eventlog.Object) (version uint64) {
	record, err := s.trimmer.Record(object)
	if err != nil {
		s.Fail(err)
		return 0
	}
	return s.PutRecord(record)
}

// PutRecord is Put for an object that is trimmed already. The record's own version is not used.
func (s *Scratch) PutRecord(r trim.Record) (version uint64) {
	op := eventlog.OpAdded
	if old := s.state.Get(r.Kind, r.Key); old != nil && old.UID == r.UID {
		op = eventlog.OpChanged
	} else {
		s.Delete(r.Kind, r.Key)
	}
	version = s.state.Highest(r.Kind) + 1
	s.Emit(&eventlog.Observed{Kind: r.Kind, Op: op, Ref: r.Ref, Version: version, Manager: r.Manager, Object: r.Object})
	return version
}

// Delete removes an object, if it exists.
func (s *Scratch) Delete(kind eventlog.Kind, key eventlog.Key) {
	if old := s.state.Get(kind, key); old != nil {
		s.Emit(&eventlog.Observed{Kind: kind, Op: eventlog.OpDeleted, Ref: old.Ref, Version: s.state.Highest(kind) + 1})
	}
}

// Answer logs the reply to one of the core's questions.
func (s *Scratch) Answer(ctx context.Context, question *scheduler.Question) (seq uint64) {
	if s.Respond != nil {
		return s.Emit(s.Respond(ctx, question))
	}
	answer := question.Allocate(ctx)
	answer.Pod = question.Pod
	answer.Topic = question.Topic
	s.Fail(ctx.Err())
	return s.Emit(answer)
}

// Explain tries a pending pod and reports on every node. It decides nothing. A member of a group is tried with the others.
func (s *Scratch) Explain(ctx context.Context, key eventlog.Key) (*scheduler.Report, error) {
	if !s.core.GroupOf(key).IsZero() {
		return s.explainMember(ctx, key)
	}
	var answers []uint64
	for s.err == nil {
		report, err := s.core.Explain(key, s.core.LoggedAnswers(key, answers))
		if err != nil || report.Question == nil {
			return report, err
		}
		answers = append(answers, s.Answer(ctx, report.Question))
	}
	return nil, s.err
}

// Suppose starts a trial of the core, and returns the function that takes it back. Neither the Sink nor a Model hears of its events.
func (s *Scratch) Suppose() (rollBack func()) {
	sink := s.Sink
	folded := s.folded
	s.Sink = nil
	s.folded = nil
	s.core.Begin()
	return func() {
		s.core.Rollback()
		s.Sink = sink
		s.folded = folded
	}
}

// Fail stops the Scratch if err is not nil, and reports whether that is so. Only the first error is kept.
func (s *Scratch) Fail(err error) bool {
	if s.err == nil && err != nil {
		s.err = errors.WithStack(err)
	}
	return err != nil
}
