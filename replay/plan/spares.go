package plan

import (
	"math"
	"slices"
)

// addSpares loses each domain in a trial, and adds for good the nodes that its pods then need. Spares change where
// pods land, so it goes on until a whole round needs none. It returns the pods that the last round's losses stranded.
func (r *growRun) addSpares() (exposed int) {
	const mostRounds = 8
	for range mostRounds {
		before := len(r.added)
		exposed = 0
		for _, d := range r.domains(r.plan.survive) {
			if r.stopped() {
				return math.MaxInt
			}
			spares, stranded := r.sparesFor(d)
			exposed += stranded
			if len(spares) > 0 {
				r.addAll(spares)
				r.wait()
			}
		}
		if len(r.added) == before {
			break
		}
	}
	return exposed
}

// sparesFor returns the nodes that the loss of a domain calls for, and how many pods it strands without them.
func (r *growRun) sparesFor(d domain) (spares []int, stranded int) {
	began := r.begin()
	before := len(r.added)
	r.barred = d.name
	r.lose(d)
	stranded = len(r.unplaced(began.removals))
	if stranded > 0 {
		r.grow()
	}
	spares = slices.Clone(r.added[before:])
	r.barred = ""
	r.added = r.added[:before]
	r.rollback(began)
	return spares, stranded
}
