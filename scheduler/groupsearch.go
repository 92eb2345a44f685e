package scheduler

import (
	"cmp"
	"maps"
	"slices"
)

// greedyRounds is how often the members that did not fit are tried in all. One may need another to be placed first, for its affinity.
const greedyRounds = 4

// search looks for free room, and returns the domain that takes the group, or nil.
//
// It tries first the domains that can score highest, and skips those whose ceiling cannot win. Only if
// no domain takes the members one after another does it revisit choices.
func (a *groupAttempt) search() *domain {
	promising := a.promisingDomains()
	var best *domain
	most := 0
	for _, in := range promising {
		// The domains come by falling capacity, so once one is skipped, most is final.
		if best != nil && in.capacity <= most && a.total(in.capacity, most, in.ceiling) <= a.total(best.fit, most, best.fullness) {
			continue
		}
		a.tryGreedily(in)
		if in.feasible {
			most = max(most, in.fit)
			best = a.bestFeasible(promising, most)
		}
	}
	if best != nil {
		return best
	}
	return a.backtrackIn(promising)
}

// promisingDomains returns those that may hold the quota, in the order in which they are tried.
func (a *groupAttempt) promisingDomains() (promising []*domain) {
	for _, in := range a.domains {
		in.capacity = a.capacity(in, noPod)
		if in.capacity >= a.needed() {
			promising = append(promising, in)
		}
	}
	if len(promising) < 2 {
		return promising
	}
	requests := a.scoredRequests(a.members)
	for _, in := range promising {
		in.ceiling = a.fullness(in, requests)
	}
	slices.SortStableFunc(promising, func(x, y *domain) int {
		return cmp.Or(cmp.Compare(y.capacity, x.capacity), cmp.Compare(y.ceiling, x.ceiling))
	})
	// Victims may have been evicted for the nominated domain, so it goes first, and alone if it takes the group.
	i := slices.IndexFunc(promising, a.hasNominees)
	if i >= 0 {
		a.tryGreedily(promising[i])
		if promising[i].feasible {
			return promising[i : i+1]
		}
	}
	return promising
}

func (a *groupAttempt) hasNominees(in *domain) bool {
	return slices.ContainsFunc(a.members, func(m *member) bool { return m.Nominated != nil && in.has(m.Nominated) })
}

func (a *groupAttempt) bestFeasible(domains []*domain, most int) (best *domain) {
	for _, in := range domains {
		if in.feasible && (best == nil || a.total(in.fit, most, in.fullness) > a.total(best.fit, most, best.fullness)) {
			best = in
		}
	}
	return best
}

// tryGreedily places the members one after another, largest first. If the group can do
// without some of them and that fails, it tries smallest first, which places more.
func (a *groupAttempt) tryGreedily(in *domain) {
	if in.tried {
		return
	}
	a.tryInOrder(in, a.members)
	if !in.feasible && len(a.shapes) > 1 && a.needed() < len(a.members) {
		a.tryInOrder(in, a.smallestFirst())
	}
}

func (a *groupAttempt) smallestFirst() []*member {
	members := slices.Clone(a.members)
	slices.SortStableFunc(members, func(x, y *member) int { return cmp.Compare(x.shape.size, y.shape.size) })
	return members
}

func (a *groupAttempt) tryInOrder(in *domain, members []*member) {
	a.begin()
	members = a.neededFirst(members)
	a.fill(in, members, func() bool { return false })
	if a.satisfied() {
		a.accept(in)
		return
	}
	if !in.tried || len(a.placements) > in.fit {
		in.tried = true
		in.fit = len(a.placements)
		in.miss = a.missOf(members[slices.IndexFunc(members, func(m *member) bool { return !m.placed })], in)
	}
	a.rollback()
}

// accept takes the placements of the open trial as the domain's, and rolls that trial back.
func (a *groupAttempt) accept(in *domain) {
	in.tried = true
	in.feasible = true
	in.fit = len(a.placements)
	in.placements = slices.Clone(a.placements)
	in.miss = miss{}
	placed := slices.DeleteFunc(slices.Clone(a.members), func(m *member) bool { return !m.placed })
	a.rollback()
	if len(a.domains) > 1 {
		in.fullness = a.fullness(in, a.scoredRequests(placed))
	}
}

// neededFirst puts first the members for which a node is kept, so that no other takes it, and then those that the roles need.
func (a *groupAttempt) neededFirst(members []*member) []*member {
	lacking := maps.Clone(a.quota.byRole)
	var kept, forRoles, others []*member
	for _, m := range members {
		switch {
		case m.Nominated != nil:
			kept = append(kept, m)
		case lacking[m.role] > 0:
			lacking[m.role]--
			forRoles = append(forRoles, m)
		default:
			others = append(others, m)
		}
	}
	return slices.Concat(kept, forRoles, others)
}

// fill places as many of the members as fit, in their order, until it has enough.
func (a *groupAttempt) fill(in *domain, members []*member, enough func() bool) {
	full := map[*memberShape]bool{}
	for range greedyRounds {
		before := len(a.placements)
		failed := map[waitKey]bool{}
		for _, m := range members {
			if m.placed || full[m.shape] || failed[m.like] {
				continue
			}
			if enough() {
				return
			}
			placed := a.placeAnywhere(m, in)
			switch {
			case placed:
			case a.core.attempt.isEntangled():
				failed[m.like] = true
			default: // only local filters had a say, and they read nothing of a pod but its spec
				full[m.shape] = true
			}
		}
		if len(failed) == 0 || len(a.placements) == before {
			return
		}
	}
}

// closest returns the domain in which most members fit. It is empty if the group has no domain.
func (a *groupAttempt) closest() *domain {
	for _, in := range a.domains {
		in.capacity = a.capacity(in, noPod)
	}
	byCapacity := slices.Clone(a.domains)
	slices.SortStableFunc(byCapacity, func(x, y *domain) int { return cmp.Compare(y.capacity, x.capacity) })
	closest := &domain{}
	for _, in := range byCapacity {
		if closest.tried && in.capacity <= closest.fit {
			break
		}
		a.tryGreedily(in)
		if !closest.tried || in.fit > closest.fit {
			closest = in
		}
	}
	return closest
}
