package writer

import "time"

const (
	// Decisions make a burst once they have run burstLead ahead of one each calmInterval.
	calmInterval = 20 * time.Millisecond
	burstLead    = 500 * time.Millisecond
	// burstGap is the time between frames in a burst. Each frame spells a pod's template
	// out afresh, so one for every decision would double the log.
	burstGap = 80 * time.Millisecond
)

// pace lets the decisions of a burst share frames, and delays no other.
type pace struct {
	// calm is when the decisions so far would all have been made, at one each calmInterval.
	calm time.Time
	// nextFrame is the earliest time for a frame that decisions wait for.
	nextFrame time.Time
}

func (p *pace) decided(now time.Time) {
	// The cap ends a burst soon after its last decision, however long it was.
	lead := min(max(p.calm.Sub(now), 0)+calmInterval, 2*burstLead)
	p.calm = now.Add(lead)
}

func (p *pace) cut(now time.Time) {
	if p.nextFrame = now; p.calm.Sub(now) > burstLead {
		p.nextFrame = now.Add(burstGap)
	}
}
