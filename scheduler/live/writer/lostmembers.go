package writer

import (
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

// awaitLostMembersFor bounds the wait, since a webhook may hold a fence up for ever.
const awaitLostMembersFor = time.Second

// lostMembers are the bindings of gangs that a new leader has taken back, because their nodes no longer fit. Such a member
// can be placed again only after its Outcome. Nothing is decided until then, or other pods would take the room that is left.
type lostMembers struct {
	decisions []uint64
	until     time.Time
}

func (w *Writer) noteWithdrawal(withdrawal *eventlog.Decision, now time.Time) {
	open := w.state.Open(withdrawal.Withdraws)
	if open != nil && open.Run != 0 && open.Action == eventlog.ActionBind {
		w.lost.decisions = append(w.lost.decisions, open.Seq)
		w.lost.until = now.Add(awaitLostMembersFor)
	}
}

// checkLostMembers ends the wait when each has its Outcome, or the time is up.
func (w *Writer) checkLostMembers(now time.Time) {
	w.lost.decisions = slices.DeleteFunc(w.lost.decisions, func(seq uint64) bool {
		open := w.state.Open(seq)
		return open == nil || open.Result != 0
	})
	if len(w.lost.decisions) == 0 || !now.Before(w.lost.until) {
		w.lost = lostMembers{}
	}
}
