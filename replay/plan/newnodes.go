package plan

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/projector"
)

func (r *growRun) addAll(shapes []int) {
	for _, shape := range shapes {
		r.add(r.plan.shapes[shape])
	}
	r.added = append(r.added, shapes...)
}

// gain adds nodes in a trial, and returns the value of the waiting pods that then get a node. It counts those, and not
// the ones that are left, since a rollout creates a pod for each that is placed. The nodes stay if keep says so.
func (r *growRun) gain(shapes []int, keep func(gain float64) bool) (gain float64, kept bool) {
	waiting := r.Waiting()
	began := r.begin()
	r.addAll(shapes)
	r.wait()
	gain = r.valueOf(slices.DeleteFunc(waiting, func(pod *projector.Pod) bool {
		now := r.state.PodOf(pod.Ref)
		return now == nil || now.Pending() || r.WorkloadOf(now.Value).TiedToNode()
	}))
	if gain > 0 && keep(gain) {
		r.KeepTrial()
		return gain, true
	}
	r.rollback(began)
	r.added = r.added[:len(r.added)-len(shapes)]
	return gain, false
}

func never(float64) bool  { return false }
func always(float64) bool { return true }

// grow adds nodes until no pod waits, or no shape helps.
func (r *growRun) grow() {
	r.yields = slices.Repeat([]float64{math.Inf(1)}, len(r.plan.shapes))
	for r.Err() == nil {
		shapes := r.usefulShapes()
		if len(shapes) == 0 {
			return
		}
		helped := r.addOne(shapes)
		if !helped {
			helped = r.addSeveral(shapes)
		}
		if !helped {
			return
		}
		if r.cluster.timedOut() {
			r.hurry()
		}
	}
}

// hurry adds at once, in the last node's family, half of what the waiting pods seem to need. So a plan is whole even if the time runs out.
func (r *growRun) hurry() {
	shapes := r.family(r.added[len(r.added)-1])
	count := int(r.valueOf(r.waiting()) / r.plan.shapes[shapes[0]].Price / 2)
	if count > 1 {
		r.gain(inTurn(shapes, count), always)
	}
}

func (r *growRun) family(shape int) []int { return slices.DeleteFunc(r.plan.family(shape), r.isBarred) }

func (r *growRun) isBarred(shape int) bool {
	return r.barred != "" && r.plan.shapes[shape].node.Labels[r.plan.survive] == r.barred
}

// usefulShapes returns those that might hold a waiting pod. Those in the places that have had the fewest new nodes come first.
func (r *growRun) usefulShapes() (useful []int) {
	waiting := r.waiting()
	for i := range r.plan.shapes {
		holds := func(pod *projector.Pod) bool {
			return r.reaches.of(pod).allows[i] && r.plan.capacity[i].covers(r.gauge.requests(pod))
		}
		if !r.isBarred(i) && slices.ContainsFunc(waiting, holds) {
			useful = append(useful, i)
		}
	}
	placeOf := func(shape int) string {
		labels := r.plan.shapes[shape].node.Labels
		if r.plan.survive == corev1.LabelHostname {
			return labels[corev1.LabelTopologyZone]
		}
		return labels[cmp.Or(r.plan.survive, corev1.LabelTopologyZone)]
	}
	spent := map[string]float64{}
	for _, shape := range r.added {
		spent[placeOf(shape)] += r.plan.shapes[shape].Price
	}
	slices.SortStableFunc(useful, func(a, b int) int { return cmp.Compare(spent[placeOf(a)], spent[placeOf(b)]) })
	return useful
}

// addOne adds the node that does the most for its price, and reports whether any does something. Yields mostly fall
// as pods are placed, so it stops at the first shape that nearly matches what the untried ones last gave.
func (r *growRun) addOne(shapes []int) bool {
	const nearly = 0.98
	lastYields := map[int]float64{}
	for _, shape := range shapes {
		for _, like := range r.plan.family(shape) {
			if slices.Contains(shapes, like) {
				lastYields[shape] = max(lastYields[shape], r.yields[like])
			}
		}
	}
	shapes = slices.SortedStableFunc(slices.Values(shapes), func(a, b int) int { return cmp.Compare(lastYields[b], lastYields[a]) })
	best := shapes[0]
	for i, shape := range shapes {
		rival := 0.0
		if i > 0 {
			rival = r.yields[best] / nearly * (1 + tolerance) // An earlier shape wins a tie.
		}
		if i+1 < len(shapes) {
			rival = max(rival, lastYields[shapes[i+1]])
		}
		price := r.plan.shapes[shape].Price
		gain, kept := r.gain([]int{shape}, func(gain float64) bool { return gain/price >= nearly*rival })
		r.yields[shape] = gain / price
		if kept {
			return true
		}
		if r.yields[shape] > r.yields[best] {
			best = shape
		}
		if i+1 < len(shapes) && r.yields[best] > 0 && r.yields[best] >= nearly*lastYields[shapes[i+1]] {
			break
		}
	}
	_, kept := r.gain([]int{best}, always)
	return kept
}

// addSeveral is for pods that no single node helps, such as a gang's. It adds the fewest nodes of one shape, or of one
// family in turn, that do the most for their price.
func (r *growRun) addSeveral(shapes []int) bool {
	most := 4
	for _, pod := range r.waiting() {
		if pod.Group != nil && pod.Group.Model != nil {
			most = max(most, pod.Group.Model.Minimum)
		}
	}
	var best []int
	bestYield := 0.0
	for _, shape := range shapes {
		choices := [][]int{{shape}}
		family := r.family(shape)
		if len(family) > 1 && family[0] == shape {
			choices = append(choices, family)
		}
		for _, choice := range choices {
			mix, gain := r.fewestThatHelp(choice, most)
			if gain > 0 && gain/r.plan.costOf(mix) > bestYield {
				best = mix
				bestYield = gain / r.plan.costOf(mix)
			}
		}
	}
	if best == nil {
		return false
	}
	_, kept := r.gain(best, always)
	return kept
}

// fewestThatHelp bisects. The gain is 0 if even the most nodes do not help.
func (r *growRun) fewestThatHelp(shapes []int, most int) (mix []int, gain float64) {
	gain, _ = r.gain(inTurn(shapes, most), never)
	for tooFew := 1; gain > 0 && most-tooFew > 1; {
		middle := (tooFew + most) / 2
		gained, _ := r.gain(inTurn(shapes, middle), never)
		if gained > 0 {
			most = middle
			gain = gained
		} else {
			tooFew = middle
		}
	}
	return inTurn(shapes, most), gain
}
