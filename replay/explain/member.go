package explain

import (
	"cmp"
	"context"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/words"
	"github.com/berth-scheduler/berth/scheduler"
)

// stateBeforeRun returns the state on which a gang was searched for.
func (q *lookup) stateBeforeRun(ctx context.Context, run *projector.Run) (*projector.State, error) {
	if run.Seq <= q.span.Oldest.Seq {
		return nil, errors.Newf("its gang's decision, event %d, is older than the log", run.Seq)
	}
	return store.StateAt(ctx, q.log, run.Seq-1)
}

// explainMemberAgain is explainAgain for a member. The core's state is that before the header.
func explainMemberAgain(ctx context.Context, core *scheduler.Core, header *eventlog.GroupDecision, key eventlog.Key, mayAllocate bool) (*scheduler.Report, error) {
	input := core.InputOf(header)
	if hasOtherRelease(core) {
		input.Answers = slices.DeleteFunc(input.Answers, aboutDevices)
	}
	for ctx.Err() == nil {
		report, err := core.ExplainMember(key, input)
		if err != nil || !mayAllocate || report.Question == nil || report.Question.Topic != eventlog.TopicDevices {
			return report, err
		}
		allocated := projector.Answer{Answer: report.Question.Allocate(ctx)}
		report.Question.Complete(allocated.Answer)
		input.Answers = append(input.Answers, allocated)
	}
	return nil, errors.WithStack(ctx.Err())
}

// pendingMember tells why a member waits. lead says since when.
func (c *podCase) pendingMember(s *Story, lead string) []string {
	run := c.attempt.run
	list := []string{sentence("%s, with its gang %s", lead, run.Group.Key)}
	switch {
	case c.gang == nil:
		list = append(list, sentence("%s", run.Message))
	case len(c.gang.Answer) == 0:
		list = append(list, sentence("%s", cmp.Or(c.gang.Reason, run.Message)))
	}
	if c.heldNode != "" {
		list = append(list, sentence("Room is held for it on %s", c.heldNode))
	}
	if c.nominated != "" {
		return slices.Concat(list, []string{sentence("It is nominated for %s", c.nominated)}, c.mismatch(c.attempt))
	}
	if c.today.Group == nil || len(c.today.Notes) > 0 || c.attempt.Check != Matched {
		return slices.Concat(list, c.attempt.nearestMiss(), c.mismatch(c.attempt))
	}
	s.Evidence = c.today
	if action := c.today.Group.Action; action == eventlog.GroupBind || action == eventlog.GroupPreempt {
		return append(list, c.today.outlook("It has not been tried since the cluster changed; now it would")...)
	}
	return append(list, c.today.nearestMiss()...)
}

// memberOutlook is outlook for a member that is not bound.
func (a *Attempt) memberOutlook(lead string) []string {
	g := a.Group
	if g.Action == eventlog.GroupPreempt {
		return []string{sentence("%s wait while its gang %s preempts %s", lead, g.Group.Key, words.Some(g.Victims, 3))}
	}
	return append([]string{sentence("%s wait with its gang: %s", lead, a.decision.Message)}, a.nearestMiss()...)
}

// withGang says that a member's node was chosen together with the others'.
func (a *Attempt) withGang() []string {
	if a.Group == nil {
		return nil
	}
	if a.Group.Fit == 1 {
		return []string{sentence("It is a member of the gang %s%s", a.Group.Group.Key, inDomain(a.Group))}
	}
	return []string{sentence("It is one of %s that are placed at once for the gang %s%s", words.Plural(a.Group.Fit, "pod"), a.Group.Group.Key, inDomain(a.Group))}
}

// heldForGangs names the gangs for which room is held on nodes where the pod would fit otherwise.
func (a *Attempt) heldForGangs() (list []string) {
	var gangs []eventlog.GroupKey
	nodes := map[eventlog.GroupKey][]string{}
	for i := range a.Nodes {
		gang := a.Nodes[i].HeldFor
		if gang.IsZero() {
			continue
		}
		if nodes[gang] == nil {
			gangs = append(gangs, gang)
		}
		nodes[gang] = append(nodes[gang], a.Nodes[i].Name)
	}
	for _, gang := range gangs {
		list = append(list, sentence("It is kept off %s, where room is held for the gang %s", words.Some(nodes[gang], 3), gang.Key))
	}
	return list
}

// earlierHold names the gang that kept a pod out at its last rejection, if it has been decided again since.
func (c *podCase) earlierHold(ctx context.Context) []string {
	e := c.rejected
	if !c.hadGroups || c.pinned || e.Seq == c.focus.Seq || e.Seq <= c.span.Oldest.Seq {
		return nil
	}
	state, err := store.StateAt(ctx, c.log, e.Seq-1)
	a := c.recompute(ctx, e, state, err)
	if i := slices.IndexFunc(a.Nodes, func(node scheduler.NodeReport) bool { return !node.HeldFor.IsZero() }); i >= 0 && a.Check == Matched {
		return []string{sentence("At %s it had been kept out, while room was held for the gang %s", c.clock(e.Time), a.Nodes[i].HeldFor.Key)}
	}
	return nil
}
