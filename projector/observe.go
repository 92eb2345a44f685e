package projector

import (
	"bytes"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

func (s *State) observe(seq uint64, o *eventlog.Observed) error {
	if o.Kind == eventlog.KindPod {
		s.latest = s.Pod(o.Key)
	}
	old := s.Get(o.Kind, o.Key)
	if (old == nil) != (o.Op == eventlog.OpAdded) || old != nil && old.UID != o.UID {
		return errors.Newf("%s %q with UID %q cannot be %s here", o.Kind, o.String(), o.UID, o.Op)
	}
	if o.Op == eventlog.OpDeleted {
		s.remove(old)
	} else {
		object, err := successor(old, o, seq)
		if err != nil {
			return errors.Wrapf(err, "%s %q", o.Kind, o.String())
		}
		if err := s.put(object, s.takeDraft(o)); err != nil {
			return err
		}
		s.weigh(object, old == nil)
	}
	s.kinds[o.Kind].highest = max(s.kinds[o.Kind].highest, o.Version)
	s.markObject(o.Kind, o.Key, old)
	return nil
}

// successor returns the version that an event makes of old, which is nil for a new object. It is not decoded yet.
func successor(old *Object, o *eventlog.Observed, seq uint64) (*Object, error) {
	object := &Object{Kind: o.Kind, Ref: o.Ref, Version: o.Version, Manager: o.Manager, Since: seq}
	var previous []byte
	if old != nil {
		object.Since, previous = old.Since, old.Raw
	}
	var err error
	object.Raw, err = o.Whole(previous)
	if err != nil {
		return nil, err
	}
	// Only a delta may lead here: an event of format 1 must give the entries, and so the digest, that it always gave.
	if old != nil && len(o.Delta) > 0 && bytes.Equal(object.Raw, previous) {
		object.stored = new(old.storedStamp())
	}
	return object, nil
}

// markObject notes which entries of an object have changed since it was old.
func (s *State) markObject(kind eventlog.Kind, key eventlog.Key, old *Object) {
	now := s.Get(kind, key)
	if !now.hasVersionEntry() {
		s.mark(entryID{table: tableObjects, kind: kind, key: key})
	}
	if now.hasVersionEntry() || old.hasVersionEntry() {
		s.mark(entryID{table: tableVersions, kind: kind, key: key})
	}
}

// put decodes an object and stores it.
func (s *State) put(object *Object, draft Predecoded) error {
	s.touch(object.Kind, object.Key)
	put := s.putOther
	if object.Kind == eventlog.KindPod {
		put = s.putPod
	}
	if err := put(object, draft); err != nil {
		return errors.Wrapf(err, "decoding %s %q", object.Kind, object.String())
	}
	return nil
}

func (s *State) putOther(object *Object, draft Predecoded) error {
	if object.Value = draft.value; object.Value == nil {
		object.Value = object.Kind.New()
		if err := object.Value.Unmarshal(object.Raw); err != nil {
			return err
		}
	}
	s.kinds[object.Kind].objects[object.Key] = object
	return nil
}

func (s *State) putPod(object *Object, draft Predecoded) error {
	pod := s.Pod(object.Key)
	value, spec, err := s.specs.decodePod(object.Raw, pod, draft)
	if err != nil {
		return err
	}
	if s.setAside[object.Key] != nil {
		s.reviewSetAside(&Pod{Object: object, Value: value, Spec: spec}, pod)
	}
	if pod == nil {
		pod = &Pod{}
		s.pods[object.Key] = pod
	} else {
		s.specs.release(pod.Spec)
	}
	object.Value = value
	pod.Object, pod.Value, pod.Spec, s.latest = object, value, spec, pod
	return nil
}

// weigh ends the reservations that a new version is evidence against.
func (s *State) weigh(object *Object, first bool) {
	if object.Kind != eventlog.KindPod {
		for _, open := range s.Holders(object.Kind, object.Key) {
			s.release(open, func(h *Hold) bool { return h.is(object) && h.Until != 0 && h.Until <= object.Version })
		}
		return
	}
	pod := s.Pod(object.Key)
	settled := pod.Value.Spec.NodeName != "" || pod.Finished()
	if settled {
		s.releaseOn(pod.Placement, object)
	}
	if pod.Value.DeletionTimestamp != nil {
		s.releaseOn(pod.Eviction, object)
	}
	// The status lags behind Berth's own nominations. A shadow makes none, so it follows the status.
	shadow := s.epoch != nil && s.epoch.Mode == eventlog.ModeShadow
	switch {
	case settled && pod.hasFacts():
		pod.forget()
	case !settled && (first || shadow) && pod.Placement == nil:
		pod.Nominated = pod.Value.Status.NominatedNodeName
	default:
		return
	}
	s.mark(entryID{table: tableFacts, key: pod.Key})
}

func (s *State) remove(object *Object) {
	s.touch(object.Kind, object.Key)
	for _, open := range s.Holders(object.Kind, object.Key) {
		s.releaseOn(open, object)
	}
	switch object.Kind {
	case eventlog.KindPod:
		pod := s.Pod(object.Key)
		s.releaseOn(pod.Placement, object)
		s.releaseOn(pod.Eviction, object)
		s.specs.release(pod.Spec)
		s.endSetAside(object.Key)
		delete(s.pods, object.Key)
		s.latest = nil
		s.mark(entryID{table: tableFacts, key: object.Key})
	case eventlog.KindNode:
		delete(s.chosen, object.Name)
		s.mark(entryID{table: tableChosen, key: object.Key})
	default:
	}
	delete(s.kinds[object.Kind].objects, object.Key)
}

func (s *State) releaseOn(open *Open, object *Object) {
	if open != nil {
		s.release(open, func(h *Hold) bool { return h.is(object) })
	}
}

func (h *Hold) is(object *Object) bool { return h.Kind == object.Kind && h.Key == object.Key }
