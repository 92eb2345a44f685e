package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// history is what the log has shown so far. It has the facts that some checks need and that no snapshot holds.
type history struct {
	Verification
	digests      map[uint64]string     // Of the state at each snapshot, by event.
	untried      map[eventlog.Key]bool // The pods that had never been tried when the last joined section ended.
	brokenAt     time.Time             // Pods from before the last break may be anchored in the chain that was lost.
	anchorCounts AnchorCounts
	headSeen     bool
}

// deferredCheck is a check that waits until the sections before its own have been joined.
type deferredCheck struct {
	at  progress
	run func(*history) error
}

// checkInOrder runs a check once the history before the current event is known. For the first section that is now.
func (s *sectionVerifier) checkInOrder(check func(*history) error) error {
	if s.isFirst {
		return check(&s.verifier.history)
	}
	s.deferred = append(s.deferred, deferredCheck{at: s.progress, run: check})
	return nil
}

// record is checkInOrder for a change to the history, which cannot fail.
func (s *sectionVerifier) record(change func(*history)) {
	_ = s.checkInOrder(func(h *history) error {
		change(h)
		return nil
	})
}

// join adds the next section to the history, and returns the first thing in it that is wrong.
func (h *history) join(s *section) error {
	for _, check := range s.deferred {
		if err := check.run(h); err != nil {
			return h.advance(s, check.at, err)
		}
	}
	untried := map[eventlog.Key]bool{}
	for key, pod := range s.untried {
		if !pod.inherited || h.untried[key] {
			untried[key] = true
		}
	}
	h.untried = untried
	h.anchorCounts.Matched += s.matched
	h.headSeen = h.headSeen || s.headSeen
	return h.advance(s, s.progress, s.err)
}

// advance counts a section up to a point. It returns the error that was met there, with its frame filled in.
func (h *history) advance(s *section, to progress, err error) error {
	h.Events += to.events
	h.Decisions += to.decisions
	h.Verdicts += to.verdicts
	h.Last = s.startSeq + to.events
	h.Head = cmp.Or(to.head, h.Head)
	var problem *Problem
	if errors.As(err, &problem) {
		problem.Frame = to.frame
	}
	return err
}

// noteRelease adds the release that is in force to the history's.
func (s *sectionVerifier) noteRelease() {
	settings := s.core.Config()
	if settings == nil || settings.Release == s.release {
		return
	}
	s.release = settings.Release
	s.record(func(h *history) {
		if !slices.Contains(h.Releases, settings.Release) {
			h.Releases = append(h.Releases, settings.Release)
		}
	})
}

// noteBreak takes only the first Epoch that tells of a break, since later ones may repeat it.
func (h *history) noteBreak(description string, at time.Time) {
	if !slices.Contains(h.Breaks, description) {
		h.Breaks = append(h.Breaks, description)
		h.brokenAt = at
	}
}
