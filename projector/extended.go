package projector

import (
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
)

// A binding may create the claim that it holds. For any other hold, a missing object means that the
// object is gone. For this one it may also mean that the object is yet to be created, or to be observed.

// creates reports whether a hold is on a claim that the decision itself creates.
func (o *Open) creates(hold *Hold) bool {
	return hold.Kind == eventlog.KindResourceClaim && o.IsExtended(hold.Key)
}

// releaseDeletedClaim ends a decision's hold on the claim that it created, if
// the state lacks that claim although it is complete up to a later version.
func (s *State) releaseDeletedClaim(open *Open, complete uint64) {
	if open.Extended == nil || open.Result == 0 {
		return
	}
	s.release(open, func(h *Hold) bool { return open.creates(h) && h.Until <= complete && s.Get(h.Kind, h.Key) == nil })
}

// ResourceClaims returns the keys of the claims that exist and of those that an open decision is about to create, sorted.
func (s *State) ResourceClaims() []eventlog.Key {
	keys := slices.Collect(s.keys(eventlog.KindResourceClaim))
	for id := range s.held {
		if id.kind == eventlog.KindResourceClaim && s.Get(id.kind, id.key) == nil {
			keys = append(keys, id.key)
		}
	}
	slices.SortFunc(keys, eventlog.Key.Compare)
	return keys
}
