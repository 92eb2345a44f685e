package custom

import (
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/plugin"
)

func (r *adapter) PreScore(in framework.Input) framework.Scoring {
	return framework.Scoring{Scorer: &scorer{plugin: r.score, pod: r.podOf(in)}}
}

type scorer struct {
	plugin plugin.Score
	pod    pod
	err    error
}

func (s *scorer) Err() error { return s.err }

// Score goes through the nodes by name, so that the same one fails first whatever their slots are.
func (s *scorer) Score(nodes cluster.Set, scores []int64) {
	sorted := slices.SortedFunc(slices.Values(nodes.List()), byName)
	given, err := s.call(sorted)
	s.err = nil
	if err != nil {
		s.err = errors.Newf("%s", sanitize(err.Error()))
		return
	}
	for i, n := range nodes.All() {
		at, _ := slices.BinarySearchFunc(sorted, n, byName)
		scores[i] = given[at].Score
	}
}

// call runs the plugin's Score and Normalize, and returns valid scores in the order of nodes.
func (s *scorer) call(nodes []*cluster.Node) (scores []plugin.NodeScore, err error) {
	defer recoverAsError(&err)
	v := s.pod.view
	scores = make([]plugin.NodeScore, len(nodes))
	for i, n := range nodes {
		scores[i].Node = node{view: v, node: n}
		scores[i].Score, err = s.plugin.Score(v, s.pod, scores[i].Node)
		if err != nil {
			return nil, err
		}
	}
	if normalizer, ok := s.plugin.(plugin.Normalize); ok {
		if err := normalizer.Normalize(v, s.pod, scores); err != nil {
			return nil, err
		}
	}
	// Normalize may well have sorted them by score.
	slices.SortFunc(scores, func(a, b plugin.NodeScore) int { return strings.Compare(a.Node.Name(), b.Node.Name()) })
	for i, given := range scores {
		switch {
		case given.Node.Name() != nodes[i].Name:
			return nil, errors.New("its Normalize changed the list of nodes")
		case given.Score < 0 || given.Score > plugin.MaxScore:
			return nil, errors.Newf("returns an invalid score %d, it should in the range of [0, %d] after normalizing", given.Score, plugin.MaxScore)
		}
	}
	return scores, nil
}
