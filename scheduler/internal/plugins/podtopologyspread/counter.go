package podtopologyspread

import (
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/labelindex"
)

const (
	// recountCost is about how many entries of CountByNode can be added up in the time that it takes to recount one node.
	recountCost = 32
	// An app is large if it has at least one entry for so many nodes. That bounds the memory for each of its pods.
	nodesForEachEntry = 16
	maxLargeApps      = 256
)

// counter counts an app's pods in bins of nodes, which are the domains of a label or single nodes. It lasts until those change.
//
// Most apps are on few nodes, and are counted afresh for each pod. A large app's
// counts are kept, and corrected for the nodes on which pods came or went.
type counter struct {
	binOf []int32 // by slot; -1 if the node's pods do not count
	bins  int
	large map[app]*keptCounts
}

// app is the pods that a selector matches in a namespace.
type app struct{ namespace, selector string }

type keptCounts struct {
	entries  int    // what counting afresh last had to add up
	position uint64 // in the cluster's PodMoves, when the app was last counted
	current  bool   // the counts below were right at that position

	bySlot, byBin []int32
	binsWith      map[int32]int // how many bins have each count
	fewest        int32
}

// hostCounter has a bin for each slot.
func hostCounter(c *cluster.Cluster) *counter {
	return cluster.DeriveFromLabels(c, "", func() *counter {
		return &counter{binOf: c.AllNodes().Slots, bins: len(c.Nodes)}
	})
}

// binCounts is an app's live pods in each bin. It is valid until the attempt ends.
type binCounts struct {
	pods   []int32
	fewest int32          // no bin has fewer
	tally  *cluster.Tally // says which nodes were counted; nil for a large app
}

// count counts the pods that a selector matches in the pod's namespace.
//
// The first time that an app proves large, only its size is noted. Its counts are filled in if it is
// asked for again after few changes, and from then on they are corrected for as long as that is cheaper.
func (c *counter) count(in framework.Input, selector *labelindex.Selector) binCounts {
	journal := &in.Cluster.PodMoves
	var kept *keptCounts
	if len(c.large) > 0 {
		kept = c.large[app{namespace: in.Pod.Namespace, selector: selector.Key()}]
	}
	if kept != nil {
		moved, known := journal.Since(kept.position)
		if known && len(moved)*recountCost < kept.entries {
			if kept.current {
				c.correct(kept, in, selector, moved)
			} else {
				c.fill(kept, in, selector)
			}
			kept.position = journal.End()
			kept.current = true
			return binCounts{pods: kept.byBin, fewest: kept.fewest}
		}
	}

	tally := in.Cluster.Scratch.Tally(c.bins)
	entries := 0
	for count := range in.Cluster.CountByNode(selector, in.Pod.Namespace) {
		entries++
		if bin := c.binOf[count.Node.Slot]; bin >= 0 {
			tally.Add(int32(count.Node.Slot), bin, count.Live)
		}
	}
	if kept == nil && entries > max(2*recountCost, len(c.binOf)/nodesForEachEntry) {
		if c.large == nil || len(c.large) == maxLargeApps {
			c.large = map[app]*keptCounts{}
		}
		kept = &keptCounts{}
		c.large[app{namespace: in.Pod.Namespace, selector: selector.Key()}] = kept
	}
	if kept != nil {
		kept.entries = entries
		kept.position = journal.End()
		kept.current = false
	}
	return binCounts{pods: tally.Sums, tally: tally}
}

func (c *counter) fill(kept *keptCounts, in framework.Input, selector *labelindex.Selector) {
	kept.bySlot = cluster.Zeroed(kept.bySlot, len(c.binOf))
	kept.byBin = cluster.Zeroed(kept.byBin, c.bins)
	kept.binsWith = map[int32]int{0: c.bins}
	kept.fewest = 0
	for count := range in.Cluster.CountByNode(selector, in.Pod.Namespace) {
		c.add(kept, int32(count.Node.Slot), count.Live)
	}
}

// correct recounts the nodes on which pods came or went.
func (c *counter) correct(kept *keptCounts, in framework.Input, selector *labelindex.Selector, moved []int32) {
	for _, slot := range moved {
		var pods int32
		for _, pod := range in.Cluster.Nodes[slot].Pods {
			if isCounted(pod, in.Pod.Namespace, selector) {
				pods++
			}
		}
		c.add(kept, slot, pods-kept.bySlot[slot])
	}
}

// add changes one node's count. Knowing how many bins have each count keeps fewest right without a search of the bins.
func (c *counter) add(kept *keptCounts, slot, pods int32) {
	kept.bySlot[slot] += pods
	bin := c.binOf[slot]
	if bin < 0 || pods == 0 {
		return
	}
	before := kept.byBin[bin]
	kept.byBin[bin] += pods
	kept.binsWith[before+pods]++
	kept.binsWith[before]--
	if kept.binsWith[before] == 0 {
		delete(kept.binsWith, before)
	}
	kept.fewest = min(kept.fewest, before+pods)
	for kept.binsWith[kept.fewest] == 0 {
		kept.fewest++
	}
}

// isCounted reports whether a pod is one of an app's live pods.
func isCounted(pod *cluster.Pod, namespace string, selector *labelindex.Selector) bool {
	return !pod.Terminating && pod.Namespace == namespace && selector.Matches(pod.Cohort.Labels)
}
