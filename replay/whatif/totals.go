package whatif

import (
	"cmp"
	"slices"
	"time"
)

// Totals sum up one run.
type Totals struct {
	Bound     int `json:"bound"`   // within the stretch, and not preempted afterwards
	Pending   int `json:"pending"` // at its end
	Preempted int `json:"preempted"`
	Lost      int `json:"lost"` // had to leave their node, and were not replaced
	// Wait is of the pods that were bound, from their arrival or from the start of the stretch.
	Wait Waits `json:"waitSeconds"`
	// A node is in use while it has a pod other than a DaemonSet's or a static one.
	NodesInUse     int `json:"nodesInUse"` // at the end
	PeakNodesInUse int `json:"peakNodesInUse"`
}

// Waits are in seconds.
type Waits struct {
	Median  float64 `json:"median"`
	P95     float64 `json:"p95"`
	Longest float64 `json:"longest"`
}

func totalsOf(r *run, first uint64) (t Totals) {
	var waits []float64
	for _, l := range r.lives {
		if l.preempted >= first && l.preempted != 0 {
			t.Preempted++
		}
		switch {
		case !l.ours:
		case l.lost != "":
			t.Lost++
		case l.pending():
			t.Pending++
		case l.node != "":
			waits = append(waits, l.bound.Sub(l.arrived).Seconds())
			if l.preempted == 0 {
				t.Bound++
			}
		}
	}
	slices.Sort(waits)
	if len(waits) > 0 {
		rank := func(percent int) float64 { return waits[(percent*len(waits)+99)/100-1] }
		t.Wait = Waits{Median: rank(50), P95: rank(95), Longest: rank(100)}
	}
	t.NodesInUse, t.PeakNodesInUse = nodesInUse(r)
	return t
}

func nodesInUse(r *run) (atEnd, peak int) {
	type step struct {
		time time.Time
		node string
		pods int
	}
	var steps []step
	for _, l := range r.lives {
		if l.node == "" || l.tied {
			continue
		}
		if l.ended.IsZero() || l.ended.After(l.bound) {
			steps = append(steps, step{time: l.bound, node: l.node, pods: +1})
		}
		if l.ended.After(l.bound) {
			steps = append(steps, step{time: l.ended, node: l.node, pods: -1})
		}
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Or(a.time.Compare(b.time), a.pods-b.pods) })
	pods := map[string]int{}
	for _, s := range steps {
		pods[s.node] += s.pods
		if pods[s.node] == 0 {
			delete(pods, s.node)
		}
		peak = max(peak, len(pods))
	}
	return len(pods), peak
}
