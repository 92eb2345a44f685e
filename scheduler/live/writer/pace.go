package writer

import "time"

const (
	// Decisions are a burst once they are burstLead ahead of a steady rate of one each steadyInterval.
	steadyInterval = 20 * time.Millisecond
	burstLead      = 500 * time.Millisecond
	// burstGap is the time between frames in a burst. Frames are compressed one by one, so each repeats its pods'
	// template, and a frame for every decision would double the size of the log.
	burstGap = 80 * time.Millisecond
)

// pace lets the decisions of a burst share frames, and delays no other decision. It is a leaky bucket.
type pace struct {
	// steadyEnd is when the decisions so far would all have been made at the steady rate.
	steadyEnd time.Time
	// nextFrame is the earliest time for a frame that decisions wait for.
	nextFrame time.Time
}

func (p *pace) decided(now time.Time) {
	// The cap ends a burst soon after its last decision, however long it was.
	lead := min(max(p.steadyEnd.Sub(now), 0)+steadyInterval, 2*burstLead)
	p.steadyEnd = now.Add(lead)
}

func (p *pace) sent(now time.Time) {
	p.nextFrame = now
	if p.steadyEnd.Sub(now) > burstLead {
		p.nextFrame = now.Add(burstGap)
	}
}
