package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
)

func (c *podCase) tell(ctx context.Context) *Story {
	s := &Story{
		Fate: c.finalFate(), UID: c.UID, Priority: corev1helpers.PodPriority(c.last), Requests: journal.Requests(c.last),
		Preemption: c.preemption, Today: c.today, Life: []Step{}, OnNode: c.node(), NominatedTo: c.nominated,
	}
	if c.Owner.Name != "" {
		s.Owner = c.Owner.Kind + "/" + c.Owner.Name
	}
	if !c.timeless {
		s.Life = c.steps(ctx)
		s.At = &c.horizon
	}
	switch {
	case c.attempt != nil:
		s.Attempt = *c.attempt
	case s.Fate.waiting() && c.timeless:
		s.Attempt = *c.today
		s.Today = nil
	default:
		found := &eventlog.Decision{Pod: c.Ref, Action: eventlog.ActionBind, Node: c.node()}
		s.Attempt = Attempt{Check: Unrecorded, Placement: simulate.NewPlacement(found, nil)}
	}
	if c.lostNomination() {
		s.Placement = new(*s.Placement)
		s.NominatedNode = ""
	}
	s.Evidence = cmp.Or(c.attempt, c.today)
	s.Answer = append(c.answer(s), c.earlierHold(ctx)...)
	c.advise(ctx, s)
	if !c.pinned && (s.Fate == Pending || s.Fate == Binding) {
		s.Answer = append(s.Answer, c.held(s.Fate)...)
	}
	return s
}

func (c *podCase) answer(s *Story) []string {
	switch {
	case c.pinned:
		return c.decided(s)
	case s.Fate == Preempted && c.preemption != nil:
		s.Evidence = c.preemption
		return c.victim()
	case s.Fate == Pending && c.attempt != nil:
		return append(c.pending(s), c.requeuing()...)
	case s.Fate.waiting():
		return c.untried(s.Fate)
	case s.Fate == Bound || s.Fate == Binding:
		return append(c.arrival(s), c.evictionPending()...)
	}
	return append([]string{c.end(s.Fate)}, c.arrival(s)...)
}

// arrival says how the pod came to its node, or how far it got.
func (c *podCase) arrival(s *Story) []string {
	d := decisionOf(c.focus)
	node := c.node()
	// The attempt does not explain a node that something else chose afterwards.
	attemptExplains := d == nil || node == "" || d.Action == eventlog.ActionBind && d.Node == node
	switch {
	case c.attempt != nil && attemptExplains:
		return c.decided(s)
	case node == "":
		return []string{"Berth never tried it."}
	case c.timeless && s.Fate.ended():
		return []string{sentence("Ran on %s; this source has no history to say why", node)}
	case c.timeless:
		return append([]string{sentence("Runs on %s; this source has no history to say why", node)}, c.prospect("Placed afresh, it would")...)
	case c.first.Spec.NodeName != "":
		return append([]string{sentence("It was on %s already when the log first saw it, at %s, so no decision is recorded", node, c.clock(c.seen.Time))},
			c.prospect("Placed afresh, it would")...)
	}
	return append([]string{sentence("Bound to %s at %s, not by Berth (its schedulerName is %s)", node, c.clock(c.bound.Time), c.last.Spec.SchedulerName)},
		c.prospect("With Berth, today it would")...)
}

// prospect says where the pod would go today, if that is known.
func (c *podCase) prospect(lead string) []string {
	if c.today == nil || c.today.Check == Failed {
		return nil
	}
	return c.today.outlook(lead)
}

// decided tells the attempt in focus.
func (c *podCase) decided(s *Story) []string {
	a := c.attempt
	d := decisionOf(c.focus)
	if a.Verdict != nil {
		return c.reconstruction()
	}
	// The recomputed node reports explain the record only if they led to the same decision.
	recorded := a
	if a.Check != Matched {
		recorded = &Attempt{Placement: simulate.NewPlacement(d, nil), decision: d}
	}
	var list []string
	switch {
	case d.Action == eventlog.ActionBind:
		list = c.binding(recorded, s)
	case d.Action == eventlog.ActionPreempt:
		list = append([]string{c.preempted(recorded, a)}, recorded.passedOver()...)
	case a.run != nil:
		list = append([]string{sentence("At %s it had to wait with its gang: %s", c.clock(a.Time), d.Message)}, recorded.nearestMiss()...)
	case d.Action == eventlog.ActionReject:
		list = append([]string{sentence("At %s it fitted nowhere: %s", c.clock(a.Time), rejections(d))}, recorded.nearestMiss()...)
	default:
		list = []string{sentence("The attempt at %s failed: %s", c.clock(a.Time), d.Message)}
	}
	return slices.Concat(list, c.mismatch(a), c.since())
}

func (c *podCase) binding(recorded *Attempt, s *Story) []string {
	lead := "Bound to"
	var after []string
	switch {
	case c.focus.Seq != c.tried.Seq || c.failure != "" && c.bound.Seq == 0:
		lead = "Chose"
		after = []string{"That binding did not go through."}
	case !c.pinned && s.Fate != Bound && s.Fate != Binding:
		lead = "It had been bound to"
	case s.Fate == Binding:
		lead = "Being bound to"
		after = []string{sentence("The room is reserved since %s, and the pod has not been seen there yet", c.clock(c.focus.Time))}
	}
	if p := c.preemption; p != nil && p.Check == Matched && p.NominatedNode == recorded.Node {
		after = slices.Concat([]string{c.preempted(p, p)}, p.passedOver(), after)
		if !c.pinned {
			s.Evidence = p
		}
	}
	return append(recorded.placed(lead), after...)
}

func (c *podCase) preempted(recorded, at *Attempt) string {
	return sentence("At %s it preempted %s on %s%s%s", c.clock(at.Time), words.Some(recorded.Victims, 3), recorded.NominatedNode,
		recorded.shortfall("where it lacked", "where"), journal.RequeuedClause(recorded.decision))
}

// mismatch says what came of a recomputation that did not give the recorded answer.
func (c *podCase) mismatch(a *Attempt) []string {
	switch {
	case a.Check == Failed:
		return []string{sentence("The reasons cannot be recomputed: %s", a.Trouble)}
	case a.Check == Matched:
		return nil
	case c.options.Overrides():
		return a.outlook("With the given configuration " + c.subjectOf(a) + " would")
	}
	return a.outlook("The record does NOT match the rules, by which " + c.subjectOf(a) + " would")
}

// subjectOf names the pod of an attempt, if it is the preemptor and not the pod of the story.
func (c *podCase) subjectOf(a *Attempt) string {
	if a.Pod != c.String() {
		return a.Pod
	}
	return "it"
}

func (c *podCase) reconstruction() []string {
	a, v := c.attempt, c.attempt.Verdict
	list := []string{sentence("Bound to %s by %s; Berth was only watching, so this is a reconstruction", v.Node, c.last.Spec.SchedulerName)}
	theirs, ours := a.node(v.Node), a.node(v.Chosen)
	switch {
	case v.Agreement == eventlog.AgreementUnknown:
		return append(list, sentence("Berth cannot tell why: %s", v.Reason))
	case a.Check != Matched || theirs == nil:
		return slices.Concat(list, []string{sentence("Recorded: %s", journal.Describe(c.focus, nil))}, c.mismatch(a))
	case !eventlog.GroupOf(c.last).IsZero(): // the verdict heeds the gang and its domain, and the nodes' results do not
		return append(list, sentence("As a member of the gang %s: %s", eventlog.GroupOf(c.last).Key, journal.Describe(c.focus, nil)))
	case v.Agreement == eventlog.AgreementInfeasible:
		return slices.Concat(list, []string{sentence("Berth rejects that node (%s)", theirs.Objections())}, a.outlook("By its rules the pod would"))
	case v.Agreement == eventlog.AgreementLower:
		return append(list, sentence("Berth would have chosen %s, %d against %d: %s", v.Chosen, v.BestScore, v.Score, margin(ours, theirs)))
	case v.Chosen != v.Node:
		return append(list, sentence("Berth agrees: %s was in a tie for the top score, %d, with %s", v.Node, v.Score, v.Chosen))
	}
	return append(list, a.placed("Berth agrees on")...)
}

func (c *podCase) pending(s *Story) []string {
	d := decisionOf(c.tried)
	a := c.attempt
	lead := fmt.Sprintf("Pending since %s; last tried at %s", c.clock(c.seen.Time), c.clock(c.tried.Time))
	if c.attempts > 1 {
		lead += fmt.Sprintf(" (attempt %d)", c.attempts)
	}
	switch {
	case d == nil:
		return c.reconstruction()
	case d.Action == eventlog.ActionBind:
		return []string{sentence("%s: %s was chosen, but the binding failed: %s", lead, d.Node, c.failure), "It will be tried again."}
	case d.Action == eventlog.ActionError:
		return []string{sentence("%s, which failed: %s", lead, d.Message), "It waits for the end of its backoff."}
	case a.run != nil:
		return c.pendingMember(s, lead)
	case d.Refusal != 0:
		return []string{sentence("%s, and refused whatever the node: %s", lead, d.Message)}
	case c.lostNomination():
		s.Evidence = c.today
		return slices.Concat([]string{lead + ".", c.nominationLost()}, c.prospect("Tried now, it would"))
	case d.Action == eventlog.ActionPreempt:
		return slices.Concat([]string{lead + "."}, waitsFor(d, nil), c.decided(s))
	}
	list := slices.Concat([]string{sentence("%s, when no node fitted: %s", lead, rejections(d))}, waitsFor(d, a.Nodes))
	if d.Node != "" && c.preemption != nil && c.preemption.Check == Matched {
		s.Evidence = c.preemption
		return slices.Concat(list, []string{c.preempted(c.preemption, c.preemption)}, c.mismatch(a))
	}
	// An attempt that repeats the last answer is not logged, so today's attempt has fresher numbers than the record.
	// It calls no extender, though, so the record is better wherever today's attempt has a caveat.
	if c.today.Check == Failed || len(c.today.Notes) > 0 || a.Check != Matched {
		return slices.Concat(list, a.nearestMiss(), c.mismatch(a))
	}
	s.Evidence = c.today
	if c.today.decision.Action != eventlog.ActionReject {
		return append(list, c.today.outlook("It has not been tried since the cluster changed; now it would")...)
	}
	return append(list, c.today.nearestMiss()...)
}

// lostNomination reports whether the pod's last decision left it nominated to a node on which no room is kept for it any more.
func (c *podCase) lostNomination() bool {
	d := decisionOf(c.tried)
	if c.pinned || c.fate() != Pending || d == nil || c.today.Check == Failed {
		return false
	}
	return d.Action != eventlog.ActionBind && d.Node != "" && d.Node != c.nominated
}

func (c *podCase) nominationLost() string {
	node := decisionOf(c.tried).Node
	if c.displaced.Seq > c.tried.Seq {
		return sentence("At %s it lost its nomination for %s to %s", c.clock(c.displaced.Time), node, decisionOf(c.displaced).Pod.Key)
	}
	return sentence("It has lost its nomination for %s since", node)
}

func (c *podCase) untried(fate Fate) []string {
	name := c.last.Spec.SchedulerName
	first := sentence("Not tried yet: it has been in the queue since %s", c.clock(c.seen.Time))
	lead := "It would"
	switch {
	case fate == Gated:
		first = sentence("Gated, so not tried: %s", cmp.Or(c.today.Gate, "it waits for "+words.Some(journal.Gates(c.last), 3)))
		lead = "Once that is over it would"
	case c.timeless:
		first = "Has no node yet."
	case c.shadow:
		first = sentence("Waiting for %s since %s; Berth is only watching, so this is a reconstruction", name, c.clock(c.seen.Time))
		lead = "By Berth's rules it would"
	case fate == Foreign:
		first = sentence("Not Berth's to place: its schedulerName is %s, and Berth serves %s", name, words.Series(c.served))
		lead = "With Berth it would"
	case fate == Pending && c.pause != nil:
		first = sentence("Pending since %s, and waiting for its turn", c.clock(c.seen.Time))
	case c.deferred.Seq != 0:
		first = sentence("No decision yet: since %s, %s", c.clock(c.deferred.Time), journal.Describe(c.deferred, nil))
	case fate == Pending:
		first = "Pending since before the log begins, and no attempt has given a new answer since."
	case !c.synced && c.today.Check != Failed:
		first = "Not tried yet: the scheduler was still reading the cluster."
	}
	if c.today.Check == Failed {
		return append([]string{first}, c.mismatch(c.today)...)
	}
	return append([]string{first}, c.prospect(lead)...)
}
