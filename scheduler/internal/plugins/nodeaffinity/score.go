package nodeaffinity

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/match"
)

func (p *plugin) PreScore(in framework.Input) framework.Scoring {
	terms := p.preferred
	if affinity := in.Pod.Value.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		terms = slices.Concat(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution, terms)
	}
	if len(terms) == 0 {
		return framework.Scoring{}
	}
	parsed, err := match.NewPreferredTerms(terms)
	if err != nil {
		return framework.Scoring{Err: err}
	}
	var key []byte
	for i := range terms {
		key = match.AppendTerm(strconv.AppendInt(key, int64(terms[i].Weight), 10), &terms[i].Preference)
	}
	return framework.Scoring{Scorer: &scorer{terms: terms, parsed: parsed}, Key: string(key), Scale: framework.MoreIsBest}
}

type scorer struct {
	terms  []corev1.PreferredSchedulingTerm
	parsed *match.PreferredTerms
}

func (s *scorer) Score(nodes cluster.Set, scores []int64) {
	for i, node := range nodes.All() {
		scores[i] = s.parsed.Score(node.Object)
	}
}

func (s *scorer) NodeLabels() (labels []string, only bool) {
	for i := range s.terms {
		labels, only = match.AppendLabels(labels, &s.terms[i].Preference)
		if !only {
			return nil, false
		}
	}
	return labels, true
}
