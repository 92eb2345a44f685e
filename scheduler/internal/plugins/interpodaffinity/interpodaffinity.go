package interpodaffinity

import (
	"cmp"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Name is the plugin's name in a configuration.
const Name = "InterPodAffinity"

type plugin struct {
	hardWeight     int64
	ignoreExisting bool
}

// New returns the plugin.
func New(settings framework.Settings) (framework.Plugin, error) {
	args := settings.Args.InterPodAffinity
	return plugin{hardWeight: int64(*args.HardPodAffinityWeight), ignoreExisting: args.IgnorePreferredTermsOfExistingPods}, nil
}

func (plugin) Scope() framework.Scope { return framework.Everything }

// incoming is the pod that is being scheduled, with its terms, which are never nil.
type incoming struct {
	framework.Input
	terms *cluster.Terms
}

var noTerms cluster.Terms

func newIncoming(in framework.Input) incoming {
	return incoming{Input: in, terms: cmp.Or(in.Pod.Shape.Terms, &noTerms)}
}

// matchesAffinity reports whether a cohort matches all of the required affinity terms.
func (s incoming) matchesAffinity(cohort *cluster.Cohort) bool {
	for i := range s.terms.Affinity {
		if !s.Cluster.Matches(&s.terms.Affinity[i], s.Pod.Namespace, cohort) {
			return false
		}
	}
	return len(s.terms.Affinity) > 0
}
