package explain

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
	"github.com/berth-scheduler/berth/scheduler"
)

// groupGone is the state of a group that has neither an object nor a member any more.
const groupGone census.GroupState = "gone"

// Gang is how a pod's group stands, with the topology domains that were compared for it.
type Gang struct {
	// Answer is set if the request named the group or a workload.
	Answer []string `json:"answer,omitempty"`
	census.Group
	// Domains are those of the decision with the number Sequence or, if that is 0, of an attempt that was made for this story.
	Domains  []Domain `json:"domains"`
	Sequence uint64   `json:"sequence,omitempty"`

	Placement *simulate.GroupPlacement `json:"-"` // the attempt that Domains come from, or nil
}

// Domain is what the search made of the free room in one topology domain.
type Domain struct {
	scheduler.DomainReport
	Members int    `json:"members"` // those that fit, with those that had a node or had succeeded
	Chosen  bool   `json:"chosen,omitempty"`
	Result  string `json:"result"`
}

// Domains words each domain of an attempt. The one that was chosen or came closest is first.
func Domains(g *simulate.GroupPlacement) []Domain {
	domains := []Domain{}
	for _, report := range g.Domains {
		d := Domain{DomainReport: report, Members: g.Counted + report.Fit}
		d.Chosen = d.Value == g.Domain && (g.Action != eventlog.GroupReject || g.Reason == eventlog.GroupAwaitsVictims) && g.Action != eventlog.GroupHold
		d.Result = d.result(g)
		domains = append(domains, d)
	}
	return domains
}

func (d *Domain) result(g *simulate.GroupPlacement) string {
	score := ""
	if len(d.Scores) > 0 {
		score = fmt.Sprintf(", score %d (%d for the pods that it takes, %d for being full)", d.Total, d.Scores["PodGroupPodsCount"], d.Scores["NodeResourcesFit"])
	}
	switch {
	case d.Feasible && d.Chosen:
		return "chosen" + score
	case d.Feasible:
		return "has room" + score
	case !d.Tried:
		return fmt.Sprintf("not tried; it holds at most %d", g.Counted+d.Capacity)
	case d.Chosen:
		return "chosen, once victims have left: " + d.Reason
	case d.Value == g.Domain && g.Action != eventlog.GroupBind:
		return "closest: " + d.Reason
	}
	return d.Reason
}

// gang describes a group at the horizon. It returns nil if this program cannot run the log's rules.
func (q *lookup) gang(ctx context.Context, key eventlog.GroupKey) *Gang {
	state, err := q.present(ctx)
	if err != nil {
		return nil
	}
	g := &Gang{Group: census.Group{GroupKey: key, State: groupGone}, Domains: []Domain{}}
	if stored := state.Group(key); stored != nil {
		core, err := scheduler.New(state, q.options)
		if err != nil {
			return nil
		}
		g.Group = census.GroupOf(core, stored)
	}
	return g
}

// findGang sets the gang of a member's case. It takes the domains from the present if the pod waits, and else from its decision.
func (c *podCase) findGang(ctx context.Context, found match) {
	a := c.attempt
	if c.fate().waiting() && !c.pinned && c.today.Group != nil && (a == nil || len(c.today.Notes) == 0) {
		a = c.today
	}
	key := found.group
	if a != nil && a.Group != nil {
		key = a.Group.Group
	} else if c.today != nil && c.today.Group != nil {
		key = c.today.Group.Group
	}
	if key.IsZero() {
		return
	}
	c.gang = c.lookup.gang(ctx, key)
	if c.gang == nil {
		return
	}
	if a != nil && a.Group != nil {
		c.gang.Placement = a.Group
		c.gang.Domains = Domains(a.Group)
		if a.run != nil {
			c.gang.Sequence = a.run.Seq
		}
	}
	if found.byOwner || !found.group.IsZero() {
		c.gang.Answer = c.gangAnswer(c.gang)
	}
}

func (q *lookup) gangAnswer(g *Gang) []string {
	list := slices.Concat(g.verdict(), g.counts())
	if !g.HoldUntil.IsZero() {
		list = append(list, sentence("The hold ends at %s", q.clock(g.HoldUntil)))
	}
	if len(g.Ignored) > 0 {
		list = append(list, sentence("Berth does not honour its %s", words.Series(g.Ignored)))
	}
	return list
}

// verdict says why the gang waits, or how it was placed.
func (g *Gang) verdict() []string {
	p := g.Placement
	switch {
	case g.Reason != "" && !g.Untried() && g.Sequence == 0:
		return []string{sentence("%s", g.Reason)}
	case p == nil:
		return nil
	case p.Action == eventlog.GroupBind && g.Sequence != 0:
		return []string{sentence("Decision %d placed %s of %s at once%s", g.Sequence, words.Plural(p.Fit, "pod"), g.Key, inDomain(p))}
	case p.Action == eventlog.GroupBind:
		return []string{sentence("Tried now, %s would fit, with %s%s", g.Key, words.Plural(p.Fit, "pod"), inDomain(p))}
	case p.Action == eventlog.GroupPreempt && g.Sequence == 0:
		return []string{sentence("Tried now, %s would fit by preempting %s", g.Key, words.Some(p.Victims, 3))}
	}
	return []string{sentence("%s", p.Message)}
}

// inDomain names the domain of a binding and what it beat, as the end of a sentence.
func inDomain(p *simulate.GroupPlacement) string {
	if p.TopologyKey == "" {
		return ""
	}
	text := fmt.Sprintf(" in %s %s", path.Base(p.TopologyKey), p.Domain)
	switch {
	case len(p.Domains) < 2:
		return text
	case !p.Domains[1].Feasible:
		return text + fmt.Sprintf(", the only one of %d with room", len(p.Domains))
	case p.Domains[0].Total < p.Domains[1].Total:
		return text + ", where room was kept for the gang"
	}
	return text + fmt.Sprintf(", which scored %d against %d for %s", p.Domains[0].Total, p.Domains[1].Total, p.Domains[1].Value)
}

func (g *Gang) counts() []string {
	switch g.State {
	case groupGone:
		return []string{sentence("The group %s and its pods are gone", g.Key)}
	case census.GroupMissing:
		return []string{sentence("Pods that name it: %d pending, %d placed", g.Pending(), g.Bound+g.Reserved)}
	default:
	}
	parts := []string{fmt.Sprintf("%d placed", g.Bound+g.Reserved), fmt.Sprintf("%d pending", g.Pending())}
	if g.Gated > 0 {
		parts[1] += fmt.Sprintf(" (%d gated)", g.Gated)
	}
	if g.Succeeded > 0 {
		parts = append(parts, fmt.Sprintf("%d succeeded", g.Succeeded))
	}
	list := []string{sentence("The gang %s has a minimum of %d: %s", g.Key, g.Minimum, strings.Join(parts, ", "))}
	if g.State == census.GroupBelowMinimum {
		list = append(list, sentence("It is below its minimum by %d, and the placed pods keep their nodes", g.Lacking))
	}
	return list
}
