package replay

import (
	"bytes"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
	"github.com/berth-scheduler/berth/scheduler"
)

// SameDecision reports whether a recorded decision is the recomputed one. Two things may differ:
// what woke the pod, which no rule decides, and the text from where the recomputation quotes a library.
func SameDecision(recorded, recomputed *eventlog.Decision, quotation scheduler.Quotation) bool {
	return new(comparer).same(recorded, recomputed, quotation)
}

// SameVerdict is SameDecision for a shadow's verdict.
func SameVerdict(recorded, recomputed *eventlog.Verdict, quotation scheduler.Quotation) bool {
	reworded := *recorded
	reworded.Reason = recomputed.Reason
	return reworded == *recomputed && quotation.Agrees(recorded.Reason, recomputed.Reason)
}

// comparer keeps its memory from one pair of decisions to the next.
type comparer struct {
	aligned eventlog.Decision
	coder   wire.Coder
}

// check returns the problem that the two decisions differ, if they do.
func (c *comparer) check(seq uint64, recorded, recomputed *eventlog.Decision, quotation scheduler.Quotation) error {
	if c.same(recorded, recomputed, quotation) {
		return nil
	}
	copyWakeUp(recomputed, recorded)
	problem := wrongDecision(seq, recorded, "the decision for %s is not what the rules give", recorded.Pod.Key)
	problem.Recomputed = recomputed
	return problem
}

func copyWakeUp(to, from *eventlog.Decision) {
	to.Cause = from.Cause
	to.WokenBy = from.WokenBy
}

// same copies into the recorded decision whatever may differ, and compares the encodings, so that no field is forgotten.
func (c *comparer) same(recorded, recomputed *eventlog.Decision, quotation scheduler.Quotation) bool {
	c.aligned = *recorded
	copyWakeUp(&c.aligned, recomputed)
	if quotation != "" {
		alignQuotation(&c.aligned, recomputed, quotation)
	}
	c.coder = *wire.Writer(c.coder.Buffer()[:0])
	c.aligned.Code(&c.coder)
	split := len(c.coder.Buffer())
	recomputed.Code(&c.coder)
	both := c.coder.Buffer()
	return bytes.Equal(both[:split], both[split:])
}

func alignQuotation(recorded, recomputed *eventlog.Decision, quotation scheduler.Quotation) {
	if quotation.Agrees(recorded.Message, recomputed.Message) {
		recorded.Message = recomputed.Message
	}
	recorded.Rejections = slices.Clone(recorded.Rejections)
	for i := range min(len(recorded.Rejections), len(recomputed.Rejections)) {
		reason := recomputed.Rejections[i].Reason
		if quotation.Agrees(recorded.Rejections[i].Reason, reason) {
			recorded.Rejections[i].Reason = reason
		}
	}
}
