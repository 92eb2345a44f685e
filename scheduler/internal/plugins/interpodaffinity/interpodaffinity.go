// Package interpodaffinity places a pod near or away from other pods, by its own terms and by theirs.
package interpodaffinity

import (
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
	return plugin{int64(*args.HardPodAffinityWeight), args.IgnorePreferredTermsOfExistingPods}, nil
}

func (plugin) Scope() framework.Scope { return framework.Everything }

// subject is the incoming pod.
type subject struct {
	framework.Input
	terms *cluster.Terms
}

var noTerms cluster.Terms

func newSubject(in framework.Input) subject {
	if terms := in.Pod.Shape.Terms; terms != nil {
		return subject{in, terms}
	}
	return subject{in, &noTerms}
}

// attractedTo reports whether a cohort matches all of the required affinity terms.
func (s subject) attractedTo(cohort *cluster.Cohort) bool {
	for i := range s.terms.Affinity {
		if !s.Cluster.Matches(&s.terms.Affinity[i], s.Pod.Namespace, cohort) {
			return false
		}
	}
	return len(s.terms.Affinity) > 0
}
