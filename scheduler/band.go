package scheduler

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// chooseByBand serves a pod whose requests are new, so that no column holds its scores. It
// bounds the totals in each band of like nodes, and scores only the bands that could hold the winner.
func (a *attempt) chooseByBand() (node *cluster.Node, sure bool) {
	if !a.gatherVoices() {
		return nil, false
	}
	bands := a.Cluster.Bands()
	hopes, likeliest := a.hopesOf(bands)
	winner := nowhere
	// The likeliest band sets a mark that rules out most; its equals raise the mark for the rest.
	for _, floor := range []placing{likeliest, {total: likeliest.total, turn: math.MaxUint64}, nowhere} {
		for i, hope := range hopes {
			if !hope.beats(winner) || floor.beats(hope) {
				continue
			}
			hopes[i] = nowhere
			if found := a.bestOf(a.rivals(&bands[i], hope.total, winner)); found.beats(winner) {
				winner = found
			}
		}
	}
	if winner == nowhere {
		return nil, true
	}
	return a.Cluster.Nodes[winner.slot], true
}

// gatherVoices lists the scorers that tell nodes apart. It is false if one of them
// depends on which nodes are feasible or has no bound, and if columns hold all their scores.
func (a *attempt) gatherVoices() (worthwhile bool) {
	if slices.ContainsFunc(a.scorers, func(s scorer) bool { return !s.local() }) {
		return false
	}
	a.voices = a.voices[:0]
	for i := range a.scorers {
		s := &a.scorers[i]
		_, capped := s.Scorer.(framework.BoundedScorer)
		switch c := a.scoreColumn(s); {
		case c != nil && c.NonZero == 0:
			continue
		case s.Scale != framework.AsIs, c == nil && !capped:
			return false
		}
		a.voices, worthwhile = append(a.voices, s), worthwhile || s.column == nil
	}
	return worthwhile
}

// hopesOf returns for each band a placing that none of its nodes beats, and the best of these.
func (a *attempt) hopesOf(bands []cluster.Band) (hopes []placing, likeliest placing) {
	a.hopes, likeliest = a.hopes[:0], nowhere
	for i := range bands {
		band, hope := &bands[i], nowhere
		if len(band.Slots) > 0 {
			hope = placing{turn: band.Turn}
			for _, s := range a.voices {
				hope.total += s.weight * s.ceiling(band)
			}
		}
		if a.hopes = append(a.hopes, hope); hope.beats(likeliest) {
			likeliest = hope
		}
	}
	return a.hopes, likeliest
}

func (s *scorer) ceiling(band *cluster.Band) (highest int64) {
	if capped, ok := s.Scorer.(framework.BoundedScorer); ok {
		return capped.UpperBound(band)
	}
	for _, slot := range band.Slots {
		highest = max(highest, s.column.Values[slot])
	}
	return highest
}

// rivals returns the band's nodes that would beat the winner if they reached the ceiling.
func (a *attempt) rivals(band *cluster.Band, ceiling int64, winner placing) []int32 {
	turns := a.Cluster.Turns()
	return cluster.Keep(a.copyOf(band.Slots), func(slot int32) bool { return placing{total: ceiling, turn: turns[slot]}.beats(winner) })
}

// bestOf filters and scores some of the nodes.
func (a *attempt) bestOf(slots []int32) placing {
	nodes := a.sweep(slots)
	if len(nodes.Slots) == 0 {
		return nowhere
	}
	a.totals = cluster.Zeroed(a.totals, len(nodes.Slots))
	for _, s := range a.voices {
		add(a.totals, a.scores(s, s.column, nodes), s.weight)
	}
	return best(nodes, a.totals)
}
