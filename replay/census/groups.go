package census

import (
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
)

// Group is how a PodGroup of any of the three APIs stands. Its object need not exist.
type Group struct {
	eventlog.GroupKey
	State GroupState `json:"state"`
	scheduler.GroupStatus
	TopologyKey string `json:"topologyKey,omitempty"`
	// Reason says why its pending members wait.
	Reason       string    `json:"reason,omitempty"`
	LastDecision uint64    `json:"lastDecision,omitempty"`
	HoldUntil    time.Time `json:"holdUntil,omitzero"`
	// Ignored names the fields that are set and that Berth does not honour.
	Ignored []string `json:"ignored,omitempty"`
}

// GroupState sums a group up.
type GroupState string

// The states.
const (
	GroupMissing      GroupState = "missing" // pods name it, and its object does not exist
	GroupEmpty        GroupState = "empty"
	GroupWaiting      GroupState = "waiting"
	GroupHolding      GroupState = "holding"
	GroupPreempting   GroupState = "preempting"
	GroupBelowMinimum GroupState = "belowMinimum" // some members have a node, but too few
	GroupPlaced       GroupState = "placed"
	GroupFinished     GroupState = "finished"
)

// Pending counts the members that need a node.
func (g *Group) Pending() int { return g.Ready + g.Gated + g.Foreign }

// Untried reports whether Reason is not from the record, but from an attempt that was made for the census.
func (g *Group) Untried() bool { return strings.HasPrefix(g.Reason, noAttempt) }

// GroupOf describes one of the groups of the core's state.
func GroupOf(core *scheduler.Core, stored *projector.Group) Group {
	return groupOf(core, stored, groupReasons{})
}

func groupOf(core *scheduler.Core, stored *projector.Group, reasons groupReasons) Group {
	g := Group{GroupKey: stored.Key, GroupStatus: core.GroupStatus(stored.Key), HoldUntil: stored.HoldUntil}
	if stored.Model != nil {
		g.TopologyKey = stored.Model.TopologyKey
		g.Ignored = stored.Model.Ignored
	}
	if stored.Last != nil {
		g.LastDecision = stored.Last.Seq
	}
	if g.Ready+g.Gated > 0 || stored.Model != nil && stored.Model.AwaitsAdmission && stored.Last != nil {
		g.Reason = reasons.of(core, stored)
	}
	g.State = g.stateOf(stored)
	return g
}

func (g *Group) stateOf(stored *projector.Group) GroupState {
	placed := g.Bound + g.Reserved
	switch {
	case stored.Model == nil:
		return GroupMissing
	case placed > 0 && g.Lacking > 0:
		return GroupBelowMinimum
	case placed > 0:
		return GroupPlaced
	case stored.Holding():
		return GroupHolding
	case g.Pending() > 0 && stored.Last != nil && stored.Last.Reason == eventlog.GroupAwaitsVictims:
		return GroupPreempting
	case g.Pending() > 0, g.Reason != "":
		return GroupWaiting
	case g.Succeeded > 0:
		return GroupFinished
	}
	return GroupEmpty
}

func groupsOf(core *scheduler.Core, only Filter, reasons groupReasons) []Group {
	groups := []Group{}
	state := core.State()
	for _, stored := range state.Groups() {
		g := Group{GroupKey: stored.Key}
		kept := only.keeps(state, g.Kind, g.Key, "")
		for member := range stored.Members() {
			// Under rules that know no groups, a pod's label makes none.
			kept = (kept || only.keeps(state, eventlog.KindPod, member.Key, member.Node())) && !core.GroupOf(member.Key).IsZero()
		}
		if kept {
			groups = append(groups, groupOf(core, stored, reasons))
		}
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return min(b.Pending(), 1) - min(a.Pending(), 1) })
	return groups
}

// groupReasons remembers why groups wait, so that one with no attempt on record is tried once and not for each member.
type groupReasons map[eventlog.GroupKey]string

func (r groupReasons) of(core *scheduler.Core, stored *projector.Group) string {
	if last := stored.Last; last != nil && (last.Reason != 0 || last.Action == eventlog.GroupAdmit && core.GroupStatus(stored.Key).Ready == 0) {
		return last.Message
	}
	if r[stored.Key] == "" {
		r[stored.Key] = tryGroup(core, stored.Key)
	}
	return r[stored.Key]
}

func tryGroup(core *scheduler.Core, key eventlog.GroupKey) string {
	run, _, _ := core.DecideGroup(key, scheduler.GroupInput{})
	switch {
	case run == nil, run.Header.Action == eventlog.GroupAdmit:
		return noAttempt
	case run.Header.Action == eventlog.GroupBind:
		return noAttempt + "; it would fit with its gang " + key.String()
	case run.Header.Action == eventlog.GroupPreempt:
		return noAttempt + "; it would preempt with its gang " + key.String()
	default:
		return noAttempt + "; " + run.Header.Message
	}
}
