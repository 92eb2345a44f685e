package incident

import (
	"fmt"

	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/words"
	"github.com/berth-scheduler/berth/scheduler"
)

// findWrongGangs finds the gangs that the scheduler has turned down, and those that run below their minimum. It returns them.
func (z *summarizer) findWrongGangs(wrong *timeline) map[*projector.Group]bool {
	if !z.state.HasGroups() {
		return nil
	}
	options := z.Core
	options.NoExtenders = true
	core, err := scheduler.New(z.state, options)
	if err != nil {
		return nil // The members are then told of as any pods.
	}
	told := map[*projector.Group]bool{}
	for _, stored := range z.state.Groups() {
		if !z.keepsGang(stored) || stored.Last == nil {
			continue
		}
		g := census.GroupOf(core, stored)
		o := occurrence{workload: Workload{Kind: kindPodGroup, Key: g.Key}, detail: g.Reason}
		switch {
		case g.State == census.GroupBelowMinimum:
			o.detail = fmt.Sprintf("%s has %d of the %d pods that it needs", g.Key, g.Bound+g.Reserved+g.Succeeded, g.Minimum)
			wrong.add(TopicGangShort, "", o)
		case g.Pending() > 0 && stored.Last.Reason != 0:
			wrong.add(TopicGangWaiting, "", o)
		default:
			continue
		}
		told[stored] = true
		z.pendingMembers += g.Pending()
	}
	return told
}

func (z *summarizer) keepsGang(g *projector.Group) bool {
	for member := range g.Members() {
		if z.Pods.Matches(member.Key, member.Value.Labels) {
			return true
		}
	}
	return false
}

func (z *summarizer) tellWrongGangs(line *Line, d draft) {
	state := " waiting: "
	if d.topic == TopicGangShort {
		state = " below the minimum: "
	}
	first := d.burst[0]
	line.Text = words.Plural(len(d.burst), "gang") + state + first.detail
	line.Target = explainTarget(kindPodGroup, first.workload.Key, z.at())
	if len(d.burst) > 1 {
		line.Text = words.Plural(len(d.burst), "gang") + state + some(namesOf(line.Workloads))
		line.Target = Target{View: ViewState, Table: "groups", Namespace: string(z.Pods.Namespace), At: z.at()}
	}
}
