package explain

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// Facts are what a story's sentences were made from, for a caller that must word the story differently.
type Facts struct {
	Pod    *corev1.Pod      // its newest version
	Events []eventlog.Event // those that mention it
	Node   string           // where it is or was, or is being bound
	Since  time.Time        // when it came to its fate

	// These decisions are as recorded, and nil if there is none.
	Tried      *eventlog.Decision // its last attempt
	Preempting *eventlog.Decision // its last decision to evict others
	Marked     *eventlog.Decision // the one that made it a victim
	Requeued   *eventlog.Decision // the last that took its room before it was bound

	Nominated string // the node on which room is kept for it
	Unwatched bool   // it ended while nothing was recording
	HeldUp    bool   // a write for it was refused, or its namespace is paused
	// AdviceUnasked says that extenders could still refuse what the advice proposes.
	AdviceUnasked bool
}

func (c *podCase) facts(evidence *Attempt) Facts {
	return Facts{
		Pod: c.last, Events: c.events, Node: c.node(), Since: c.fateEvent().Time,
		Tried: decisionOf(c.tried), Preempting: decisionOf(c.preempting), Marked: decisionOf(c.marked), Requeued: decisionOf(c.requeued),
		Nominated: c.nominated, Unwatched: c.unwatched, HeldUp: c.obstacle.message != "" || c.pause != nil,
		AdviceUnasked: evidence != nil && evidence.scratch != nil && len(evidence.scratch.Caveats()) > 0,
	}
}
