package plan

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/projector"
)

// evictionBudget ends the search once a worker has tried so many. It counts work and not time, so that plans repeat.
const evictionBudget = 70_000

// The progress of a search counts up to the first of these for its attempts, and on to the second for its arrangements.
const attemptsProgress, searchProgress = 1000, 1200

// shrinkAttempt is one way to try to remove some nodes.
type shrinkAttempt struct {
	leaving []int
	// nodeByNode empties one node after the other. Otherwise the hardest pods of all the nodes go first.
	nodeByNode bool
	apartFirst bool
	// goal, if set, says which pods should end together.
	goal *arrangement
}

// shrunk is a plan that worked in a trial. It lacks only the deletions.
type shrunk struct {
	attempt shrinkAttempt
	leaving []int
	cost    float64
	steps   []Step
	// amended says that nodes were dropped or added on the way, so that some steps were in vain.
	amended bool
	spared  []int // the nodes that were dropped
	work    int
}

// compare prefers the plan that removes more, and then the one that is easier to carry out.
func (a *shrunk) compare(b *shrunk) int {
	effort := func(s *shrunk) int {
		switch {
		case s.amended:
			return 2
		case !s.attempt.nodeByNode:
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(roundCost(b.cost), roundCost(a.cost)), cmp.Compare(effort(a), effort(b)), cmp.Compare(len(a.steps), len(b.steps)))
}

// search returns the plans that it found, the best first. It starts from the nodes that sums of resources allow, then
// from sets that leave more room. Whenever it has a new best set, it looks for a plainer way to remove just those.
func (s *shrinking) search(ctx context.Context, w *workers) (found []*shrunk, err error) {
	const mostKept = 4
	margins := []float64{1, 1.005, 1.01, 1.02, 1.04, 1.08, 1.2}
	rounds := 2 * len(margins)
	tried := 0.0 // the cost of the last set for which a plainer way was sought
	work := 0
	spared := sets.New[int]()
	for round := 0; round == 0 || !s.cluster.timedOut(); round++ {
		var attempts []shrinkAttempt
		switch {
		case len(found) > 0 && found[0].cost > tried && (found[0].amended || !found[0].attempt.nodeByNode && work < evictionBudget):
			tried = found[0].cost
			attempts = s.attemptsOn(found[0].leaving, true, found[0].attempt.apartFirst)
		case len(margins) == 0 || work >= evictionBudget || len(found) > 0 && found[0].cost >= enough(s.bound, work):
			return found, nil
		default:
			leaving := s.choose(margins[0], spared)
			if len(found) > 0 && s.costOf(leaving) < found[0].cost {
				return found, nil
			}
			attempts = s.attemptsOn(leaving, round == 0, false)
			margins = margins[1:]
		}
		results, err := inTrials(ctx, w, len(attempts), func(p *player, i int) *shrunk {
			return s.try(p, attempts[i], func(share float64) {
				if i == len(attempts)-1 {
					s.cluster.progress(max(int((float64(round)+share)*attemptsProgress)/rounds, work*attemptsProgress/(2*evictionBudget)), searchProgress)
				}
			})
		})
		if err != nil {
			return nil, err
		}
		last := results[len(results)-1]
		work += last.work
		spared.Insert(last.spared...)
		found = append(found, slices.DeleteFunc(results, func(r *shrunk) bool { return len(r.leaving) == 0 })...)
		slices.SortStableFunc(found, (*shrunk).compare)
		found = found[:min(len(found), mostKept)]
	}
	return found, nil
}

// enough is the saving at which the search ends. On a large cluster, the last hundredth is not worth another round.
func enough(bound float64, work int) float64 {
	if work > evictionBudget/4 {
		return 0.99 * bound
	}
	return bound - tolerance
}

// attemptsOn returns two attempts on the same nodes, of which the first is node by node if plain is set.
func (s *shrinking) attemptsOn(leaving []int, plain, apartFirst bool) []shrinkAttempt {
	first := shrinkAttempt{leaving: leaving, nodeByNode: plain || s.query.NodeByNode, apartFirst: true}
	if s.query.NodeByNode {
		return []shrinkAttempt{first}
	}
	return []shrinkAttempt{first, {leaving: leaving, apartFirst: apartFirst}}
}

// choose returns the best nodes that can go if those that stay must have a margin over what the pods ask for.
// The nodes that had to be spared before come last.
func (s *shrinking) choose(margin float64, last sets.Set[int]) (leaving []int) {
	left := s.newSupply()
	for _, late := range []bool{false, true} {
		for _, node := range s.order {
			if last.Has(node) == late && left.lackWithout(node, func(d *demand, r int) float64 { return margin * d.likely[r] }) == "" {
				left.change(node, -1)
				leaving = append(leaving, node)
			}
		}
	}
	return leaving
}

// shrinkRun is the state of one attempt, or of the proof.
type shrinkRun struct {
	*packer
	plan    *shrinking
	leaving sets.Set[int]
	left    *supply
	spared  []int
}

func (s *shrinking) newRun(p *player, leaving []int) *shrinkRun {
	r := &shrinkRun{packer: newPacker(p, s.gauge, s.query.Eviction), plan: s, leaving: sets.New(leaving...), left: s.newSupply()}
	for _, node := range leaving {
		r.left.change(node, -1)
	}
	return r
}

// try cordons all the nodes, so that no pod moves twice, and empties them. A node with a pod that finds no room is
// spared, which makes room for the rest. So every attempt ends in a plan, even when its time runs out.
func (s *shrinking) try(p *player, attempt shrinkAttempt, progress func(share float64)) *shrunk {
	p.mayDelete = true
	r := s.newRun(p, attempt.leaving)
	r.tryPending()
	for _, node := range attempt.leaving {
		r.takeOn(ActionCordon, r.names[node])
	}
	if attempt.goal != nil {
		r.moveInto(attempt.goal)
	}
	if attempt.nodeByNode {
		r.emptyInTurn(attempt.leaving, progress)
	} else {
		r.makesRoom = true
		r.emptyTogether(attempt, progress)
	}
	amended := len(r.spared) > 0
	if r.makesRoom || s.query.NodeByNode {
		amended = r.removeOthers() || amended
	}
	result := &shrunk{attempt: attempt, amended: amended, spared: r.spared, work: r.evictions}
	if r.checkDeletion() == nil {
		result.leaving = slices.DeleteFunc(slices.Clone(s.order), func(node int) bool { return !r.leaving.Has(node) })
		result.cost = s.costOf(result.leaving)
		result.steps = slices.Clone(r.steps)
	}
	return result
}

func (r *shrinkRun) spare(node int) {
	r.leaving.Delete(node)
	r.left.change(node, +1)
	r.spared = append(r.spared, node)
	if !r.plan.nodes[node].Spec.Unschedulable {
		r.takeOn(ActionUncordon, r.names[node])
	}
}

func (r *shrinkRun) emptyInTurn(nodes []int, progress func(share float64)) {
	// However short the time, the first few nodes are tried.
	const least = 20
	for i, node := range nodes {
		progress(float64(i) / float64(len(nodes)))
		if i >= least && r.stopped() && len(r.movable(r.names[node])) > 0 {
			r.spare(node)
			continue
		}
		blocker := r.empty(r.names[node])
		if blocker != nil {
			r.spare(node)
		}
	}
}

func (r *shrinkRun) emptyTogether(attempt shrinkAttempt, progress func(share float64)) {
	var pods []*projector.Pod
	homes := map[*projector.Pod]int{}
	for _, node := range attempt.leaving {
		for _, pod := range r.movable(r.names[node]) {
			pods = append(pods, pod)
			homes[pod] = node
		}
	}
	r.hardestFirst(pods, attempt.apartFirst)
	for i, pod := range pods {
		progress(float64(i) / float64(len(pods)))
		switch {
		case !r.leaving.Has(homes[pod]):
		case r.stopped():
			r.spare(homes[pod])
		default:
			blocker := r.move(pod)
			if blocker != nil {
				r.spare(homes[pod])
			}
		}
	}
}

// others returns the candidates that stay, the emptiest for its cost first.
func (r *shrinkRun) others() []int {
	others := slices.DeleteFunc(slices.Clone(r.plan.order), r.leaving.Has)
	loads := map[int]float64{}
	for _, node := range others {
		for _, pod := range r.movable(r.names[node]) {
			loads[node] += r.gauge.size(pod) / r.plan.costs[node]
		}
	}
	slices.SortStableFunc(others, func(a, b int) int { return cmp.Compare(loads[a], loads[b]) })
	return others
}

// removeOthers tries more nodes, one at a time, until several in a row must stay. It reports whether any could go.
func (r *shrinkRun) removeOthers() (removed bool) {
	const patience = 6
	failures := 0
	for _, node := range r.others() {
		if failures == patience || r.stopped() {
			break
		}
		if r.lack(node) != nil {
			continue
		}
		blocker := r.atomically(func() *Blocker { return r.remove(node) })
		if blocker != nil {
			failures++
			continue
		}
		r.note(node)
		removed = true
		failures = 0
	}
	return removed
}

// lack returns why sums of resources forbid removing one more node, or nil.
func (r *shrinkRun) lack(node int) *Blocker {
	resource := r.left.lackWithout(node, certainNeed)
	switch resource {
	case "":
		return nil
	case lackOfNodes:
		return &Blocker{Node: r.names[node], Cause: BlockedByNoRoom, Message: "too few nodes would be left for pods that each need their own"}
	default:
		return &Blocker{Node: r.names[node], Cause: BlockedByNoRoom, Message: "the nodes that stay would have too little " + resource}
	}
}

func (r *shrinkRun) remove(node int) *Blocker {
	r.takeOn(ActionCordon, r.names[node])
	blocker := r.empty(r.names[node])
	if blocker != nil {
		return blocker
	}
	return r.checkDeletion(node)
}

func (r *shrinkRun) note(node int) {
	r.leaving.Insert(node)
	r.left.change(node, -1)
}

// removeForGood is for the proof. It takes the steps of remove if they work in a trial.
func (r *shrinkRun) removeForGood(node int) *Blocker {
	began := r.begin()
	r.tryPending()
	blocker := r.remove(node)
	steps := slices.Clone(r.steps[began.steps:])
	r.rollback(began)
	if blocker != nil {
		return blocker
	}
	for _, step := range steps {
		r.take(step)
	}
	r.note(node)
	return nil
}

// tryPending lets the source's pending pods take part in a trial. They may take room that is freed, or preempt.
func (r *shrinkRun) tryPending() {
	for _, pod := range r.plan.pending {
		r.Try(pod)
	}
}

// checkDeletion is for what happens only when a node is deleted. A pod that tolerates the cordon and has landed there
// moves again, and a pending pod may no longer be held back by a zone that has no room.
func (r *shrinkRun) checkDeletion(more ...int) *Blocker {
	waitsForSpread := func(pod *projector.Pod) bool { return len(pod.Value.Spec.TopologySpreadConstraints) > 0 }
	if !r.onCordoned && !slices.ContainsFunc(r.Waiting(), waitsForSpread) {
		return nil
	}
	began := r.begin()
	defer r.rollback(began)
	for _, node := range append(sets.List(r.leaving), more...) {
		r.takeOn(ActionDelete, r.names[node])
	}
	r.Rest(r.ctx)
	unplaced := r.unplaced(began.removals)
	if len(unplaced) == 0 {
		return nil
	}
	pod := r.strandedBy(&unplaced[0])
	blocker := &Blocker{Pod: pod.Pod, Cause: pod.Cause, Message: pod.Reason}
	if len(more) > 0 {
		blocker.Node = r.names[more[0]]
	}
	return blocker
}

func (r *shrinkRun) inOrderOfEmptying() (names []string) {
	lastEviction := map[string]int{}
	for i, step := range r.steps {
		if step.Action == ActionEvict {
			lastEviction[step.Node] = i
		}
	}
	for _, node := range sets.List(r.leaving) {
		names = append(names, r.names[node])
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(lastEviction[a], lastEviction[b]) })
	return names
}
