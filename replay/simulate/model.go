package simulate

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

// Model plays the controllers and the kubelets on a Scratch. Its methods change the cluster as an operator or a
// failure would, and [Model.Rest] plays what follows. It acts only by emitting events.
type Model struct {
	*Scratch
	// ReplaceVictims has controllers replace the victims of preemption, for which it returns true. If it is nil, none is replaced.
	ReplaceVictims func(victim eventlog.Ref) bool
	// Decided, if set, is given each decision outside a trial, once that is carried out.
	Decided func(*eventlog.Decision)
	// FollowsRecord says that the caller keeps the time and feeds in a recorded history, which holds what controllers did
	// by themselves. The model then replaces only the pods that it removed, and rolls out only what was applied to it.
	FollowsRecord bool
	// NoPreemption leaves pending a pod that would have to preempt. It holds only in a trial.
	NoPreemption bool

	index    *index // nil until something needs it
	removals []Removal
	evicted  map[eventlog.Key]int // how many of the removals each preemptor has caused
	assumed  sets.Set[assumption]
	applied  sets.Set[Workload] // with FollowsRecord: the Deployments whose rollouts the record does not hold

	// These are work queues, like those of the index.
	victims    []victim
	failedJobs []Workload

	trials  []trial
	waiting map[eventlog.Key]attemptStamp // the pods that a trial is to place

	// These are for Fit, which says where a pod would go even if it is gated, or is another scheduler's.
	beforeTry func(eventlog.Key)
	forFit    bool
}

// trial is what a rollback restores besides the state.
type trial struct {
	now      time.Time
	sink     func(eventlog.Event) error
	removals int
	waiting  map[eventlog.Key]attemptStamp

	// These are the work queues, which are empty if the trial began at rest.
	victims                   []victim
	failedJobs                []Workload
	statefulSets, deployments sets.Set[Workload]
	healthChanges             map[eventlog.Key]int32
}

type victim struct {
	pod       *corev1.Pod
	preemptor eventlog.Key
}

// NewModel returns the model for a Scratch, which can have only one.
func NewModel(s *Scratch) *Model {
	m := &Model{Scratch: s, evicted: map[eventlog.Key]int{}, assumed: sets.New[assumption](), applied: sets.New[Workload]()}
	s.folded = m.follow
	if s.state.Len(eventlog.KindPodDisruptionBudget) > 0 {
		m.indexed()
	}
	return m
}

// ReplaceAll is the [Model.ReplaceVictims] of a real cluster.
func ReplaceAll(eventlog.Ref) bool { return true }

func (m *Model) indexed() *index {
	if m.index == nil {
		m.index = newIndex(m.Scratch)
	}
	return m.index
}

// follow is given each event once it is folded.
func (m *Model) follow(body eventlog.Body) {
	if m.index != nil {
		m.index.follow()
	}
	switch body := body.(type) {
	case *eventlog.Observed:
		if m.waiting != nil && body.Kind == eventlog.KindPod && body.Op == eventlog.OpAdded {
			m.Try(body.Key)
		}
	case *eventlog.Decision:
		for _, ref := range body.Evicted() {
			pod := m.state.PodOf(ref)
			if pod != nil && pod.Value.DeletionTimestamp == nil {
				m.victims = append(m.victims, victim{pod: pod.Value, preemptor: body.Pod.Key})
			}
		}
	}
}

// Rest lets the scheduler and the controllers act until none has anything left to do.
func (m *Model) Rest(ctx context.Context) {
	m.retryAll()
	m.run(ctx, nil)
}

// run is the model's one loop. A client, if there is one, acts whenever the cluster is at rest, and reports whether it did.
func (m *Model) run(ctx context.Context, client func() bool) {
	for m.err == nil {
		m.reconcile()
		m.schedule(ctx)
		m.Fail(ctx.Err())
		controllersActed := m.reconcile()
		if controllersActed {
			continue
		}
		if client == nil {
			return
		}
		clientActed := client()
		if !clientActed {
			return
		}
	}
}

// reconcile lets each controller work off its queue, and reports whether any changed something.
func (m *Model) reconcile() bool {
	before := m.state.Seq()
	m.replaceVictims()
	m.endFailedJobs()
	if m.index != nil {
		m.releaseOrdinals()
		for _, deployment := range takeAll(m.index.deployments) {
			m.rollOut(deployment)
		}
		m.updateBudgets()
	}
	return m.state.Seq() != before
}

func (m *Model) schedule(ctx context.Context) {
	switch {
	case m.core.InTrial():
		m.placeWaiting(ctx)
	case m.FollowsRecord:
		m.DecideReady(ctx, m.decided)
	default:
		m.Settle(ctx, m.decided)
	}
}

// decided lets the controllers do what the next decision should see.
func (m *Model) decided(d *eventlog.Decision) {
	if m.Decided != nil && !m.core.InTrial() {
		m.Decided(d)
	}
	if len(m.victims) > 0 {
		m.replaceVictims()
		m.updateBudgets()
	}
	if m.index != nil {
		m.releaseOrdinals()
	}
}

// BeginTrial starts a trial of the core, which Rollback takes back with all that the model did in it. Trials nest.
// The scheduler's queue hears nothing of one, so the model places the pods that are created in it, and those given to Try.
func (m *Model) BeginTrial() {
	x := m.indexed()
	m.trials = append(m.trials, trial{
		now:           m.Now,
		sink:          m.Sink,
		removals:      len(m.removals),
		waiting:       m.waiting,
		victims:       slices.Clip(m.victims),
		failedJobs:    slices.Clip(m.failedJobs),
		statefulSets:  x.statefulSets.Clone(),
		deployments:   x.deployments.Clone(),
		healthChanges: maps.Clone(x.budgets.healthChanges),
	})
	m.Sink = nil
	waiting := map[eventlog.Key]attemptStamp{}
	maps.Copy(waiting, m.waiting)
	m.waiting = waiting
	m.core.Begin()
}

// Rollback takes the innermost trial back.
func (m *Model) Rollback() {
	began := m.endTrial()
	m.core.Rollback()
	m.index.follow()
	m.index.statefulSets = began.statefulSets
	m.index.deployments = began.deployments
	m.index.budgets.healthChanges = began.healthChanges
	m.Now = began.now
	m.Sink = began.sink
	for _, removal := range m.removals[began.removals:] {
		if removal.Cause == CausePreempted {
			m.evicted[removal.Preemptor]--
		}
	}
	m.removals = m.removals[:began.removals]
	m.waiting = began.waiting
	m.victims = began.victims
	m.failedJobs = began.failedJobs
}

// KeepTrial ends the innermost trial, and leaves what was done in it to the trial around it. There must be one.
func (m *Model) KeepTrial() {
	m.endTrial()
	m.core.Keep()
}

func (m *Model) endTrial() trial {
	last := len(m.trials) - 1
	began := m.trials[last]
	m.trials = m.trials[:last]
	return began
}

// putTrimmed is Put for an object that was made from one of the state's.
func (s *Scratch) putTrimmed(kind eventlog.Kind, object eventlog.Object) {
	raw, err := object.Marshal()
	s.Fail(err)
	s.PutRecord(trim.Record{Kind: kind, Ref: eventlog.RefOf(object), Object: raw})
}
