package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/replay/words"
	"github.com/berth-scheduler/berth/scheduler"
)

const tieRule = "a tie goes to the node that was chosen longest ago, then to the lowest name"

const overruled = "the search for a placement of its whole gang overruled the scores"

// placed says why an attempt took its node. lead is the words before the node's name.
func (a *Attempt) placed(lead string) []string {
	return slices.Concat(a.choice(lead), a.withGang(), a.heldForGangs())
}

func (a *Attempt) choice(lead string) []string {
	lead += " " + a.decision.Node
	r := Rank(a.Nodes, a.decision.Node)
	switch {
	case len(r.Feasible) == 0:
		return []string{lead + "."}
	case a.byNomination:
		return []string{lead + ", where room was kept for it: a nominated node is taken whatever the scores."}
	case len(a.Nodes) == 1:
		return []string{lead + ", the only node."}
	case len(r.Feasible) == 1 && len(r.NotAsked) > 0:
		return append([]string{lead + ", the only node left of those that the extenders approved."}, r.notAsked()...)
	case len(r.Feasible) == 1:
		next := r.Rejected[0]
		return []string{sentence("%s, the only feasible node of %d", lead, len(a.Nodes)), sentence("The nearest other was %s (%s)", next.Name, next.Objections())}
	}
	winner, next := r.Feasible[0], r.Feasible[1]
	if a.Group != nil && a.Group.Overruled {
		return []string{sentence("%s, though %s scored more, %d against %d: %s", lead, next.Name, next.Total, winner.Total, overruled)}
	}
	list := []string{sentence("%s, %d against %d for %s: %s", lead, winner.Total, next.Total, next.Name, margin(winner, next))}
	if next.Total == winner.Total {
		var tied []string
		for _, node := range r.Feasible[1:] {
			if node.Total == winner.Total {
				tied = append(tied, node.Name)
			}
		}
		list = []string{sentence("%s, in a tie at %d with %s: %s", lead, winner.Total, words.Some(tied, 2), tieRule)}
	}
	// The favourite needs no sentence of its own if the first one already compared the winner with it.
	if favourite := r.Favourite(); favourite != nil && (favourite != next || next.Total == winner.Total) {
		list = append(list, sentence("It prefers %s, but that lost %d to %d: %s", favourite.Name, favourite.Total, winner.Total, margin(winner, favourite)))
	}
	return append(list, r.notAsked()...)
}

func (r Ranking) notAsked() []string {
	if len(r.NotAsked) == 0 {
		return nil
	}
	return []string{sentence("The extenders were not asked about %d more that pass every plugin", len(r.NotAsked))}
}

// margin accounts for the difference between two nodes' scores, plugin by plugin.
func margin(winner, loser *scheduler.NodeReport) string {
	lead := func(plugin string) int64 { return winner.Scores[plugin] - loser.Scores[plugin] }
	plugins := slices.Sorted(maps.Keys(winner.Scores))
	slices.SortStableFunc(plugins, func(a, b string) int { return cmp.Compare(max(lead(b), -lead(b)), max(lead(a), -lead(a))) })
	var gains, losses []string
	for _, plugin := range plugins {
		side := &gains
		if lead(plugin) < 0 {
			side = &losses
		}
		term := fmt.Sprintf("%s %+d", plugin, lead(plugin))
		if reason := Reason(plugin, winner, loser); reason != "" && len(*side) == 0 { // only the largest, to keep it short
			term += " (" + reason + ")"
		}
		if lead(plugin) != 0 {
			*side = append(*side, term)
		}
	}
	switch {
	case len(losses) == 0:
		return words.Series(gains)
	case winner.Total == loser.Total:
		return words.Series(gains) + " balanced " + words.Series(losses)
	}
	return words.Series(gains) + " outweighed " + words.Series(losses)
}

// Reason says what about two nodes made a plugin score them differently. It may be empty.
func Reason(plugin string, a, b *scheduler.NodeReport) string {
	var parts []string
	for _, node := range []*scheduler.NodeReport{a, b} {
		if why := node.Why[plugin]; why != "" {
			parts = append(parts, node.Name+" "+why)
		}
	}
	if len(parts) == 2 && strings.Contains(parts[0], " would be at ") {
		parts[1] = strings.Replace(parts[1], " would be at ", " at ", 1)
	}
	return strings.Join(parts, "; ")
}
