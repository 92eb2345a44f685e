package archive

import (
	"time"

	"github.com/berth-scheduler/berth/eventlog/seal"
)

const lateHint = "Until a seal is stored, the log can be changed without a trace. If you know why the sealer was held up, or agreed to a longer --interval, accept that with --max-delay."

// checkDelay notes a seal that is late. The sealer's clock is the key holder's to set, so the bucket's time counts too.
// Each of received and oldestEvent is zero if there is none.
func (c *checker) checkDelay(s seal.Signed, received, oldestEvent time.Time) {
	stored := s.Time
	if received.After(stored) {
		stored = received
	}
	due := s.Time
	// The consent to a break covers the time for which the sealer was refusing.
	if s.Number > 1 && !s.AcceptsBreak {
		due = earlier(due, c.previous.Time.Add(c.previous.DueAfter()))
	}
	if !oldestEvent.IsZero() {
		due = earlier(due, oldestEvent.Add(s.DueAfter()))
	}
	delay := stored.Sub(due)
	if delay > c.options.MaxDelay {
		c.noteLate("is %v late: it was due at %s, and was stored at %s", delay.Round(time.Second), clock(due), clock(stored))
	} else if !received.IsZero() && s.Time.Sub(received) > c.options.MaxDelay {
		c.noteLate("is dated %s, but the bucket received it at %s", clock(s.Time), clock(received))
	}
}

// checkOverdue notes that the next seal should be there by now, which is all that shows if the newest were removed together with the head.
func (c *checker) checkOverdue() {
	last := c.previous
	due := last.Time.Add(last.DueAfter())
	unsealed := c.report.Unsealed
	if c.report.Closed && (unsealed == nil || unsealed.Events == 0) {
		return
	}
	if c.options.AsOf.Sub(due) > c.options.MaxDelay {
		c.noteLate("is late or missing: it was due at %s, so the sealer has stopped or the newest seals were removed", clock(due))
		c.report.Late[len(c.report.Late)-1].Hint = "If this is a copy of an archive, give --as-of the time at which it was made."
	}
}

func (c *checker) noteLate(format string, args ...any) {
	p := c.problem(format, args...)
	p.Hint = lateHint
	c.report.Late = append(c.report.Late, *p)
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
