package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/words"
)

const (
	// describedWakers bounds the events that are read to say what woke a pod. Earlier ones are named only by their number.
	describedWakers = 100
	// lateSighting is how long after its creation a pod must be seen for that to be worth saying.
	lateSighting = 3 * time.Second
)

func (c *podCase) steps(ctx context.Context) []Step {
	steps := []Step{c.firstStep()}
	pod, history := c.first, c.inherited
	for i, e := range c.events {
		s := Step{Sequence: e.Seq, Time: e.Time}
		switch body := e.Body.(type) {
		case *eventlog.Observed:
			manager := c.provenManager(ctx, history.manager, body)
			after, _ := history.next(body)
			if e.Seq != c.seen.Seq {
				pod = c.observedStep(&s, manager, pod, after)
			}
		case *eventlog.Decision:
			c.decisionStep(&s, body)
			if body.Pod == c.Ref && body.Action != eventlog.ActionWithdraw {
				s.Woken = c.woken(ctx, e, len(c.events)-i <= describedWakers)
				s.WokenBy = body.WokenBy
			}
		case *eventlog.Progress:
			if body.Step == eventlog.StepBlocked {
				s.say("blocked", fmt.Sprintf("decision %d: %s", body.Decision, body.Error))
			}
		case *eventlog.Outcome:
			if body.Result != eventlog.ResultDone && body.Pod == c.Key {
				s.say("failed", fmt.Sprintf("decision %d: %s", body.Decision, outcomeWords(body)))
			}
		case *eventlog.Verdict:
			s.say("verdict", journal.Describe(e, nil))
			s.Node = body.Node
		case *eventlog.Deferral:
			s.say("deferred", journal.Describe(e, nil))
		case *eventlog.Answer:
			s.say("asked", journal.Describe(e, nil))
		}
		if s.What != "" {
			steps = append(steps, s)
		}
	}
	return steps
}

func (c *podCase) firstStep() Step {
	s := Step{Sequence: c.seen.Seq, Time: c.seen.Time, What: "created", Node: c.first.Spec.NodeName}
	var parts []string
	created := c.first.CreationTimestamp
	if o, ok := c.seen.Body.(*eventlog.Observed); !ok {
		s.What = "seen"
		parts = []string{"it is older than the log"}
	} else if !created.IsZero() && c.seen.Time.Sub(created.Time) > lateSighting {
		s.What = "seen"
		parts = []string{"it was created at " + c.clock(created.Time)}
	} else if o.Manager != "" {
		parts = []string{"by " + o.Manager}
	}
	if s.Node != "" {
		parts = append(parts, "on "+s.Node)
	}
	if gates := journal.Gates(c.first); len(gates) > 0 {
		parts = append(parts, "gated by "+words.Some(gates, 3))
	}
	s.Text = strings.Join(parts, ", ")
	return s
}

// observedStep leaves out the echoes of Berth's own status writes. It returns the pod as it is afterwards.
func (c *podCase) observedStep(s *Step, manager string, before, after *corev1.Pod) *corev1.Pod {
	switch {
	case after == nil:
		s.What = "deleted"
		return before
	case s.Sequence == c.bound.Seq:
		s.What = "bound"
		s.Text = "to " + after.Spec.NodeName
		s.Node = after.Spec.NodeName
		return after
	}
	changes := slices.DeleteFunc(journal.Changes(before, after), func(change string) bool {
		return strings.HasPrefix(change, "marked ") || strings.HasPrefix(change, "nominated ") && c.attempts > 0
	})
	if len(changes) == 0 {
		return after
	}
	author := journal.Author(manager, journal.Changes(before, after))
	s.What = "changed"
	if slices.Contains(changes, "terminating") {
		s.What = "terminating"
		changes = slices.DeleteFunc(changes, func(change string) bool { return change == "terminating" })
	}
	s.Text = strings.Join(changes, ", ")
	if author != "" && s.Text != "" {
		s.Text += " (by " + author + ")"
	}
	return after
}

func (c *podCase) decisionStep(s *Step, d *eventlog.Decision) {
	s.Node = d.Node
	switch {
	case slices.Contains(d.Requeued, c.Ref):
		s.say("preempted", fmt.Sprintf("by %s, on %s, before it was bound: its binding is withdrawn, and it is not deleted", d.Pod.Key, d.Node), d.Pod)
	case slices.Contains(d.Victims, c.Ref):
		s.say("preempted", fmt.Sprintf("by %s, on %s", d.Pod.Key, d.Node), d.Pod)
	case d.Pod != c.Ref:
		s.say("displaced", fmt.Sprintf("lost its nomination for %s to %s", d.Node, d.Pod.Key), d.Pod)
	case d.Action == eventlog.ActionBind:
		s.say("chosen", d.Node+reserved(d))
	case d.Action == eventlog.ActionPreempt:
		s.say("preempting", fmt.Sprintf("%s on %s", words.Some(journal.Names(d.Victims), 3), d.Node)+journal.RequeuedClause(d), d.Victims...)
	case d.Held != "":
		s.Node = d.Held
		s.say("held", "room on "+d.Held+", as pods leave it")
	case d.Action == eventlog.ActionReject && !eventlog.GroupOf(c.last).IsZero():
		s.say("rejected", d.Message)
	case d.Action == eventlog.ActionReject:
		s.say("rejected", rejections(d))
	case d.Action == eventlog.ActionWithdraw:
		s.say("withdrawn", fmt.Sprintf("decision %d: %s", d.Withdraws, d.Message))
	default:
		s.say("error", d.Message)
	}
}

func (s *Step) say(what, text string, pods ...eventlog.Ref) {
	s.What = what
	s.Text = text
	s.Pods = pods
}

func reserved(d *eventlog.Decision) string {
	var parts []string
	for _, choice := range d.Volumes {
		if choice.Volume == "" {
			parts = append(parts, "a new volume for the claim "+choice.Claim.Name)
		} else {
			parts = append(parts, "the volume "+choice.Volume+" for the claim "+choice.Claim.Name)
		}
	}
	for _, choice := range d.Claims {
		parts = append(parts, "devices for the claim "+choice.Claim.Name)
	}
	if len(parts) == 0 {
		return ""
	}
	return ", with " + words.Some(parts, 4)
}

func (c *podCase) woken(ctx context.Context, e eventlog.Event, describe bool) string {
	d := decisionOf(e)
	switch d.Cause {
	case eventlog.CauseArrived:
		return "its arrival"
	case eventlog.CauseEpoch:
		return "a scheduler's start"
	case eventlog.CauseBackoff:
		return "the end of its backoff"
	case eventlog.CausePeriodic:
		return "the five-minute retry"
	default:
	}
	if d.WokenBy == 0 {
		return "a change in the cluster"
	}
	byNumber := fmt.Sprintf("event %d", d.WokenBy)
	if !describe {
		return byNumber
	}
	waker, err := c.event(ctx, d.WokenBy)
	if err != nil {
		return byNumber
	}
	o, observed := waker.Body.(*eventlog.Observed)
	if !observed || e.Seq != c.focus.Seq || c.wakerBefore == nil {
		return byNumber + ", " + journal.Describe(waker, nil)
	}
	whole, err := o.Whole(c.wakerBefore.Raw())
	if err != nil {
		return byNumber
	}
	before := c.wakerBefore.Value()
	o = o.WithObject(whole)
	o.Manager = c.wakerManager
	waker.Body = o
	return byNumber + ", " + journal.Describe(waker, before)
}

func outcomeWords(o *eventlog.Outcome) string {
	switch o.Result {
	case eventlog.ResultConflict:
		return "the pod had changed meanwhile"
	case eventlog.ResultMoot:
		return "the pod was gone, or bound elsewhere"
	default:
		return cmp.Or(o.Error, "the API server refused it")
	}
}
