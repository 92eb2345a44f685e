package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/scheduler"
)

const (
	bestNodes    = 8
	nearestNodes = 5
)

// evidence is the attempt that a story's answer rests on. For a victim it is the preemptor's.
type evidence struct {
	Sequence      uint64        `json:"sequence"`
	Time          time.Time     `json:"time"`
	Pod           string        `json:"pod"`
	Node          string        `json:"node"`
	NominatedNode string        `json:"nominatedNode"`
	Message       string        `json:"message"`
	Check         explain.Check `json:"check"`
	Shadow        bool          `json:"shadow,omitempty"` // another scheduler bound the pod to Node
	Choice        string        `json:"choice,omitempty"` // what Node is to the pod
	Trouble       string        `json:"trouble,omitempty"`
	Notes         []string      `json:"notes,omitempty"`

	NodeCount int          `json:"nodeCount"`
	Funnel    []stage      `json:"funnel"`
	Best      []nodeResult `json:"best"`             // the chosen node, then by score
	Nearest   []nodeResult `json:"nearest"`          // the nominated node, then the nearest misses
	Asked     *nodeResult  `json:"asked,omitempty"`  // the node of ?node=
	Opened    *openRow     `json:"opened,omitempty"` // the row of ?row=
}

// nodeResult is how one node fared, with what preemption could have done there.
type nodeResult struct {
	*scheduler.NodeReport
	ByPreemption string `json:"byPreemption,omitempty"`
}

func resultOf(node *scheduler.NodeReport) nodeResult {
	result := nodeResult{NodeReport: node}
	if node.Preemption != nil {
		result.ByPreemption = explain.PreemptionOutcome(node)
	}
	return result
}

func evidenceOf(story *explain.Story, asked string, filters []string) *evidence {
	a := story.Evidence
	e := &evidence{
		Sequence: a.Sequence, Time: a.Time, Pod: a.Pod, Node: a.Node, NominatedNode: a.NominatedNode, Message: a.Message,
		Check: a.Check, Shadow: a.Verdict != nil, Choice: story.Choice(), Trouble: a.Trouble, Notes: a.Notes, NodeCount: len(a.Nodes), Funnel: funnelOf(a.Nodes, filters),
	}
	if a.Check == explain.Unrecorded {
		e.Notes = append([]string{explain.Recomputation}, e.Notes...)
	}
	chosen := cmp.Or(a.Node, a.NominatedNode)
	ranking := explain.Rank(a.Nodes, chosen)
	e.Best = leading(ranking.Feasible, chosen, bestNodes)
	e.Nearest = leading(ranking.Rejected, chosen, nearestNodes)
	if node := scheduler.NodeNamed(a.Nodes, asked); node != nil {
		e.Asked = new(resultOf(node))
	}
	return e
}

func leading(nodes []*scheduler.NodeReport, chosen string, limit int) []nodeResult {
	list := []nodeResult{}
	for _, node := range nodes {
		if node.Name == chosen {
			list = slices.Insert(list, 0, resultOf(node))
		} else if len(list) < limit {
			list = append(list, resultOf(node))
		}
	}
	return list[:min(len(list), limit)]
}
