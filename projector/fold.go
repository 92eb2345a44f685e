package projector

import (
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// Touch says that an event changed an object, or what is reserved of it.
type Touch struct {
	Kind eventlog.Kind
	Key  eventlog.Key
	Old  *Object // the object before the event; nil if there was none
}

// Apply folds the next event in. An event that cannot follow the state is an
// error, and leaves the state as it was, except that it voids an incomplete run. The state keeps the event's bytes, unless they are a pod's.
func (s *State) Apply(e eventlog.Event) error {
	if e.Seq != s.seq+1 {
		return errors.Newf("event %d follows event %d", e.Seq, s.seq)
	}
	if e.Time.Before(s.time) {
		return errors.Newf("event %d is older than the one before it", e.Seq)
	}
	s.touched = s.touched[:0]
	if s.run != nil && !s.Continues(e.Body) {
		s.voidRun()
	}
	if err := s.fold(e); err != nil {
		return errors.Wrapf(err, "event %d (%s)", e.Seq, e.Body.Type())
	}
	if s.run != nil && s.run.End() == e.Seq {
		s.completeRun()
	}
	if s.inTrial() {
		s.trials.noteTouched(s.touched)
	}
	s.seq = e.Seq
	s.time = e.Time
	return nil
}

// Touched lists what the last event changed. It is valid until the next Apply.
func (s *State) Touched() []Touch { return s.touched }

func (s *State) fold(e eventlog.Event) error {
	switch body := e.Body.(type) {
	case *eventlog.Epoch:
		if s.inTrial() {
			return errors.New("a trial cannot hold an Epoch")
		}
		s.beginEpoch(e.Seq, body)
	case *eventlog.Observed:
		return s.observe(e.Seq, body)
	case *eventlog.Synced:
		s.sync(body)
	case *eventlog.Answer:
		return s.answer(e.Seq, body)
	case *eventlog.Decision:
		return s.decide(e, body)
	case *eventlog.GroupDecision:
		return s.beginRun(e, body)
	case *eventlog.Outcome:
		s.applyOutcome(body)
	case *eventlog.Progress:
		return s.progress(body)
	case *eventlog.Pause:
		s.pause(e, body)
	case *eventlog.SetAside:
		return s.setPodAside(body)
	case *eventlog.Outage:
		if !s.inTrial() { // a trial has no API server, and could not undo this
			s.outage = outage{seq: e.Seq, over: body.Over}
		}
	case *eventlog.Overdraft:
		s.overdraft(body)
	}
	return nil
}

// beginEpoch drops the answers that no decision used, since the attempts that asked for them have ended.
func (s *State) beginEpoch(seq uint64, epoch *eventlog.Epoch) {
	s.retrySetAside(epoch)
	s.epoch = epoch
	s.outage = outage{}
	s.overdrafts = nil
	s.epochSeq = seq
	s.synced = false
	s.markDirty(entryID{table: tableEpoch})
	for _, pod := range s.pods {
		if len(pod.Answers) > 0 {
			pod.Answers = nil
			s.markDirty(entryID{table: tableScheduling, key: pod.Key})
		}
	}
}

func (s *State) sync(synced *eventlog.Synced) {
	s.synced = true
	for _, view := range synced.Kinds {
		if view.Kind == eventlog.KindResourceClaim {
			for _, open := range s.OpenDecisions() {
				s.releaseDeletedClaim(open, view.Version)
			}
		}
		if !view.Restored {
			continue
		}
		save(s, &s.kinds[view.Kind].highest)
		s.kinds[view.Kind].highest = view.Version
		// A write that was acknowledged and that the restored view lacks is lost: it will never be observed.
		for _, open := range s.OpenDecisions() {
			if open.Result != 0 {
				s.release(open, func(h *Hold) bool { return h.Kind == view.Kind })
			}
		}
	}
}

func (s *State) answer(seq uint64, answer *eventlog.Answer) error {
	pod, err := s.pendingPod(answer.Pod)
	if err != nil {
		return err
	}
	// An attempt asks its topics in order, so an answer replaces those from its own topic on.
	earlier := slices.DeleteFunc(slices.Clone(pod.Answers), func(a Answer) bool { return a.Topic >= answer.Topic })
	save(s, pod)
	pod.Answers = append(earlier, Answer{seq, answer})
	s.markDirty(entryID{table: tableScheduling, key: pod.Key})
	return nil
}

func (s *State) pendingPod(ref eventlog.Ref) (*Pod, error) {
	pod := s.PodOf(ref)
	if pod == nil || !pod.Pending() {
		return nil, errors.Newf("pod %q with UID %q is not pending", ref.String(), ref.UID)
	}
	s.latest = pod
	return pod, nil
}

// touch adds an object to Touched. It must be called before the object is replaced, so that it sees the old version.
func (s *State) touch(kind eventlog.Kind, key eventlog.Key) {
	if !s.wasTouched(kind, key) {
		s.touched = append(s.touched, Touch{Kind: kind, Key: key, Old: s.Get(kind, key)})
	}
}

// wasTouched searches the list while it is short, as it is for nearly every event, and indexes it beyond that.
func (s *State) wasTouched(kind eventlog.Kind, key eventlog.Key) bool {
	const short = 16
	if len(s.touched) <= short {
		s.touchedSet = nil
		return slices.ContainsFunc(s.touched, func(t Touch) bool { return t.Kind == kind && t.Key == key })
	}
	if s.touchedSet == nil {
		s.touchedSet = map[objectID]bool{}
	}
	for _, t := range s.touched[len(s.touchedSet):] {
		s.touchedSet[objectID{t.Kind, t.Key}] = true
	}
	return s.touchedSet[objectID{kind, key}]
}
