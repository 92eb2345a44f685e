package tenant

import (
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/explain"
)

// plainSteps are the kinds of step that are told in constant words. A kind that is neither here nor in step is left out.
var plainSteps = map[string]string{
	"created":     "",
	"seen":        "",
	"terminating": "",
	"deleted":     "",
	"deferred":    "it waits for an extender",
	"blocked":     "a write for it is held up",
	"failed":      "the decision could not be carried out",
	"withdrawn":   "the decision was taken back",
}

func (v *view) life() (steps []Step, more int) {
	decisions := map[uint64]*eventlog.Decision{}
	for _, e := range v.facts.Events {
		if d, ok := e.Body.(*eventlog.Decision); ok {
			decisions[e.Seq] = d
		}
	}
	steps = []Step{}
	for i := range v.story.Life {
		s := &v.story.Life[i]
		text, told := v.step(s, decisions[s.Sequence])
		if told {
			steps = append(steps, Step{Sequence: s.Sequence, Time: s.Time, What: s.What, Text: text})
		}
	}
	more = max(0, len(steps)-maxSteps)
	if more > 0 {
		steps = slices.Delete(steps, 1, 1+more)
	}
	return steps, more
}

// step words a step anew. d is its decision, if it is one.
func (v *view) step(s *explain.Step, d *eventlog.Decision) (text string, told bool) {
	if text, ok := plainSteps[s.What]; ok {
		return text, true
	}
	switch {
	case s.What == "bound":
		return "to " + s.Node, true
	case d == nil:
		return "", false
	}
	switch s.What {
	case "preempted":
		return "on " + d.Node + ", by " + v.preemptor(d), true
	case "displaced":
		return "lost its nomination for " + d.Node + " to " + v.preemptor(d), true
	case "chosen", "preempting", "rejected", "error":
		return v.result(d), true
	}
	return "", false
}
