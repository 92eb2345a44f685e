package incident

import (
	"context"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay"
)

// step is an event together with what it replaced. It is valid only during the visit.
type step struct {
	eventlog.Event
	state *projector.State // just after the event

	observed    *eventlog.Observed // nil for any other type of event
	old, object *projector.Object  // the observed object before and after; nil where there is none
	oldPod, pod *projector.Pod     // the same, if it is a pod
	oldEpoch    *eventlog.Epoch    // the one that an Epoch replaces

	// listing says that the first scheduler is still reading the cluster, so that what it adds is not new.
	listing bool

	podCopy projector.Pod // the fold changes a pod in place
}

// visitor is told the state from which a walk starts, and then each step.
type visitor interface {
	begin(*projector.State)
	// visit returns false to end the walk early.
	visit(*step) bool
}

// walk folds the events first to last, and returns the state after them.
func walk(ctx context.Context, log eventlog.Log, first, last uint64, v visitor) (*projector.State, error) {
	state, at, err := store.Nearest(ctx, log, first-1)
	if err != nil {
		return nil, err
	}
	s := &step{state: state}
	if state.Seq() == first-1 {
		s.begin(v)
	}
	if state.Seq() >= last {
		return state, nil
	}
	for e, err := range replay.EventsFor(ctx, log, state, at) {
		if err == nil {
			err = s.apply(e)
		}
		if err != nil {
			return nil, err
		}
		more := true
		if e.Seq >= first {
			more = v.visit(s)
		} else if e.Seq == first-1 {
			s.begin(v)
		}
		if !more || e.Seq == last {
			return state, errors.WithStack(ctx.Err())
		}
	}
	return nil, errors.CombineErrors(ctx.Err(), errors.Newf("the log ends before event %d", last))
}

func (s *step) begin(v visitor) {
	_, epochSeq := s.state.Epoch()
	s.listing = !s.state.Synced() && epochSeq <= 1
	v.begin(s.state)
}

func (s *step) apply(e eventlog.Event) error {
	s.Event = e
	s.listing = s.listing && !s.state.Synced()
	s.oldEpoch, _ = s.state.Epoch()
	s.observed, _ = e.Body.(*eventlog.Observed)
	s.old, s.oldPod = s.lookUp()
	if s.oldPod != nil {
		s.podCopy = *s.oldPod
		s.oldPod = &s.podCopy
	}
	if err := s.state.Apply(e); err != nil {
		return err
	}
	s.object, s.pod = s.lookUp()
	return nil
}

func (s *step) lookUp() (*projector.Object, *projector.Pod) {
	if s.observed == nil {
		return nil, nil
	}
	if s.observed.Kind != eventlog.KindPod {
		return s.state.Get(s.observed.Kind, s.observed.Key), nil
	}
	pod := s.state.Pod(s.observed.Key)
	if pod != nil {
		return pod.Object, pod
	}
	return nil, nil
}

func (s *step) moment() store.Moment { return store.Moment{Seq: s.Seq, Time: s.Time} }

// late reports whether a starting scheduler found the change, which was therefore made at some earlier time.
func (s *step) late() bool { return s.observed != nil && !s.state.Synced() }

// podCreated reports whether the step shows a pod that did not exist before.
func (s *step) podCreated() bool { return s.pod != nil && s.oldPod == nil && !s.listing }

// podBound reports whether the step shows a known pod on a node for the first time.
func (s *step) podBound() bool {
	return s.pod != nil && s.oldPod != nil && s.oldPod.Value.Spec.NodeName == "" && s.pod.Value.Spec.NodeName != ""
}

// podEnded reports whether the step is the first sign that a pod is going. That happens once in a pod's life.
func (s *step) podEnded() bool {
	return s.oldPod != nil && !ending(s.oldPod) && (s.pod == nil || ending(s.pod))
}

// lastPod returns the newest known version of the observed pod, even if the step deletes it.
func (s *step) lastPod() *corev1.Pod {
	if s.pod != nil {
		return s.pod.Value
	}
	return s.oldPod.Value
}

func ending(pod *projector.Pod) bool { return pod.Value.DeletionTimestamp != nil || pod.Finished() }
