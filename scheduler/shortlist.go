package scheduler

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
)

// A call to an extender carries whole Node objects, and its reply is logged. So the extenders are asked about only as many
// nodes as kube-scheduler would send them. Those are the ones that the plugins score highest, and not a sample.

const (
	minShortlist = 100
	// If the extenders refuse a whole shortlist, the next has this many nodes for each that they have refused so far.
	widening = 3
)

// shortlistSize is kube-scheduler's numFeasibleNodesToFind. A percentage of 0 falls from 50 to 5 as the cluster grows.
func shortlistSize(nodes int, percentage int32) int {
	share := int(percentage)
	if share == 0 {
		share = max(5, 50-nodes/125)
	}
	return max(minShortlist, nodes*share/100)
}

// askExtenders ends the attempt with a question about nodes that have passed every plugin, or with a scorer's error.
func (a *attempt) askExtenders(unasked, refused []int32) {
	question := &Question{Pod: a.Pod.Ref, Topic: eventlog.TopicFilter}
	var slots []int32
	if a.shortlists {
		question.refusals = a.earlierRefusals()
		size := max(shortlistSize(len(a.candidates.Slots), a.profile.percentageOfNodesToScore), widening*len(question.refusals))
		var ok bool
		slots, ok = a.bestRanked(unasked, size)
		if !ok {
			return
		}
	} else {
		slots = slices.Concat(unasked, refused)
	}
	for _, slot := range slots {
		question.Nodes = append(question.Nodes, a.Cluster.Nodes[slot].Name)
	}
	slices.Sort(question.Nodes)
	a.question = question
}

// earlierRefusals returns the nodes that the extenders have refused in this attempt.
func (a *attempt) earlierRefusals() []eventlog.NodeAnswer {
	answer := a.answer(eventlog.TopicFilter)
	if answer == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(answer.Nodes), isApproval)
}

func isApproval(reply eventlog.NodeAnswer) bool { return reply.Reply == eventlog.ReplyApproved }

// bestRanked returns up to count of the slots, those that the plugins would choose first. It returns false if a scorer aborted.
func (a *attempt) bestRanked(slots []int32, count int) ([]int32, bool) {
	if len(slots) <= count {
		return slots, true
	}
	nodes := cluster.Set{Cluster: a.Cluster, Slots: slots}
	ok := a.sumScores(nodes, nil)
	if !ok {
		return nil, false
	}
	turns := nodes.Turns()
	ranked := make([]column.Scored, len(slots))
	for i, slot := range slots {
		ranked[i] = column.Scored{Slot: slot, Total: a.totals[i], Turn: turns[slot]}
		if a.Cluster.Nodes[slot] == a.Pod.Nominated { // it wins whatever its score
			ranked[i].Total = math.MaxInt64
		}
	}
	slices.SortFunc(ranked, func(x, y column.Scored) int {
		if x.Beats(y) {
			return -1
		}
		return 1 // no two nodes have the same turn
	})
	best := make([]int32, count)
	for i := range best {
		best[i] = ranked[i].Slot
	}
	return best, true
}
