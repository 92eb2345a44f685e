package projector

import (
	"bytes"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

func (s *State) observe(seq uint64, observed *eventlog.Observed) error {
	if observed.Kind == eventlog.KindPod {
		s.latest = s.Pod(observed.Key)
	}
	old := s.Get(observed.Kind, observed.Key)
	possible := old == nil
	if observed.Op != eventlog.OpAdded {
		possible = old != nil && old.UID == observed.UID
	}
	if !possible {
		return errors.Newf("%s %q with UID %q cannot be %s here", observed.Kind, observed.String(), observed.UID, observed.Op)
	}
	if observed.Op == eventlog.OpDeleted {
		s.remove(old)
		for _, open := range s.Holders(old.Kind, old.Key) {
			s.releaseDeletedClaim(open, observed.Version)
		}
	} else {
		object, err := successor(old, observed, seq)
		if err != nil {
			return errors.Wrapf(err, "%s %q", observed.Kind, observed.String())
		}
		predecoded := s.takePredecoded(observed)
		if err := s.put(object, predecoded); err != nil {
			return err
		}
		s.applyEvidence(object, old == nil)
	}
	save(s, &s.kinds[observed.Kind].highest)
	s.kinds[observed.Kind].highest = max(s.kinds[observed.Kind].highest, observed.Version)
	s.markObject(observed.Kind, observed.Key, old)
	return nil
}

// successor returns the version that an event makes of old, which is nil for a new object. It is not decoded yet.
func successor(old *Object, observed *eventlog.Observed, seq uint64) (*Object, error) {
	object := &Object{Kind: observed.Kind, Ref: observed.Ref, Version: observed.Version, Manager: observed.Manager, Since: seq}
	var previous []byte
	if old != nil {
		// The names are equal, but the maps' keys and the decoded metadata hold the old strings already.
		object.Ref = old.Ref
		object.Since = old.Since
		if len(observed.Delta) > 0 {
			previous = old.Raw()
		}
	}
	var err error
	object.raw, err = observed.Whole(previous)
	if err != nil {
		return nil, err
	}
	// Only a delta may lead here: an event of format 1 must give the entries, and so the digest, that it always gave.
	if old != nil && len(observed.Delta) > 0 && bytes.Equal(object.raw, previous) {
		object.stored = new(old.storedStamp())
	}
	return object, nil
}

// markObject notes which entries of an object have changed since it was old.
func (s *State) markObject(kind eventlog.Kind, key eventlog.Key, old *Object) {
	now := s.Get(kind, key)
	if !now.hasVersionEntry() {
		s.markDirty(entryID{table: tableObjects, kind: kind, key: key})
	}
	if now.hasVersionEntry() || old.hasVersionEntry() {
		s.markDirty(entryID{table: tableVersions, kind: kind, key: key})
	}
}

// put decodes an object and stores it.
func (s *State) put(object *Object, early Predecoded) error {
	s.touch(object.Kind, object.Key)
	put := s.putOther
	if object.Kind == eventlog.KindPod {
		put = s.putPod
	}
	if err := put(object, early); err != nil {
		return errors.Wrapf(err, "decoding %s %q", object.Kind, object.String())
	}
	return nil
}

func (s *State) putOther(object *Object, early Predecoded) error {
	value := early.value
	if value == nil {
		value = object.Kind.New()
		if err := value.Unmarshal(object.raw); err != nil {
			return err
		}
	}
	if node, ok := value.(*corev1.Node); ok {
		s.lastNodes.share(node)
	}
	if !keptAsBytes(object.Kind) {
		shareNames(value, object.Ref)
		object.value = value
	}
	saveKey(s, s.kinds[object.Kind].objects, object.Key)
	s.kinds[object.Kind].objects[object.Key] = object
	if object.Kind.IsGroup() {
		s.putGroup(object)
	}
	return nil
}

func (s *State) putPod(object *Object, early Predecoded) error {
	pod := s.Pod(object.Key)
	value, err := s.specs.decodePod(object, pod, early)
	if err != nil {
		return err
	}
	spec := object.pod.spec
	s.saveSpecUse(spec, +1)
	if s.setAside[object.Key] != nil {
		s.reviewSetAside(&Pod{Object: object, Value: value, Spec: spec}, pod)
	}
	// Only the metadata and the spec can name a group, and a binding or a new status changes neither.
	namesSameGroup := pod != nil && pod.Spec == spec && pod.pod.metadata == object.pod.metadata
	if pod == nil {
		pod = &Pod{}
		saveKey(s, s.pods, object.Key)
		s.pods[object.Key] = pod
	} else {
		save(s, pod)
		s.releaseSpec(pod.Spec)
	}
	object.value = value
	pod.Object = object
	pod.Value = value
	pod.Spec = spec
	if !namesSameGroup {
		s.updateMembership(pod)
	}
	s.latest = pod
	return nil
}

// applyEvidence ends the holds whose write a new version shows, and brings a pod's nomination up to date.
func (s *State) applyEvidence(object *Object, isNew bool) {
	if object.Kind != eventlog.KindPod {
		for _, open := range s.Holders(object.Kind, object.Key) {
			s.release(open, func(h *Hold) bool { return h.is(object) && h.Until != 0 && h.Until <= object.Version })
		}
		return
	}
	pod := s.Pod(object.Key)
	placedOrDone := pod.Value.Spec.NodeName != "" || pod.Finished()
	if placedOrDone {
		s.releaseOn(pod.Placement, object)
	}
	if pod.Value.DeletionTimestamp != nil {
		s.releaseOn(pod.Eviction, object)
	}
	// The status lags behind Berth's own nominations. A shadow makes none, so it follows the status.
	shadow := s.Mode() == eventlog.ModeShadow
	switch {
	case placedOrDone && pod.hasSchedulingState():
		pod.clearSchedulingState()
	case !placedOrDone && (isNew || shadow) && pod.Placement == nil:
		pod.Nominated = pod.Value.Status.NominatedNodeName
	default:
		return
	}
	s.markDirty(entryID{table: tableScheduling, key: pod.Key})
}

func (s *State) remove(object *Object) {
	s.touch(object.Kind, object.Key)
	for _, open := range s.Holders(object.Kind, object.Key) {
		s.release(open, func(h *Hold) bool { return h.is(object) && !open.creates(h) })
	}
	switch object.Kind {
	case eventlog.KindPod:
		pod := s.Pod(object.Key)
		s.releaseOn(pod.Placement, object)
		s.releaseOn(pod.Eviction, object)
		s.releaseSpec(pod.Spec)
		s.endSetAside(object.Key)
		if pod.Group != nil {
			s.leaveGroup(pod)
		}
		saveKey(s, s.pods, object.Key)
		delete(s.pods, object.Key)
		s.latest = nil
		s.markDirty(entryID{table: tableScheduling, key: object.Key})
	case eventlog.KindNode:
		s.saveChosen(object.Name)
		delete(s.chosen, object.Name)
		s.markDirty(entryID{table: tableChosen, key: object.Key})
	default:
		if object.Kind.IsGroup() {
			s.removeGroup(object)
		}
	}
	saveKey(s, s.kinds[object.Kind].objects, object.Key)
	delete(s.kinds[object.Kind].objects, object.Key)
}

// releaseOn ends a decision's hold on one object. The decision may be nil.
func (s *State) releaseOn(open *Open, object *Object) {
	if open != nil {
		s.release(open, func(h *Hold) bool { return h.is(object) })
	}
}

func (h *Hold) is(object *Object) bool { return h.Kind == object.Kind && h.Key == object.Key }
