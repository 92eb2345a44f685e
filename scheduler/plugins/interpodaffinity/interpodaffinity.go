// Package interpodaffinity places a pod near or away from other pods, by its own terms and by theirs.
package interpodaffinity

import (
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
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

func (plugin) Wakes(in framework.Input, change *cluster.Change) bool {
	if change.Redraws() || change.Kind == eventlog.KindNamespace {
		return true
	}
	s := newSubject(in)
	left, came := change.Moves()
	if came != nil && s.attractedTo(came.Cohort) {
		return true
	}
	// The last peer's leaving matters too: the pod may then be the first of its group.
	return left != nil && (s.attractedTo(left.Cohort) || s.anyMatches(s.terms.AntiAffinity, s.Pod.Cohort, left.Cohort) ||
		left.Cohort.Terms != nil && s.anyMatches(left.Cohort.Terms.AntiAffinity, left.Cohort, s.Pod.Cohort))
}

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

func (s subject) anyMatches(terms []cluster.Term, owner, other *cluster.Cohort) bool {
	return slices.ContainsFunc(terms, func(term cluster.Term) bool { return s.Cluster.Matches(&term, owner.Namespace, other) })
}

// selected returns the cohorts that one of the pod's own terms matches.
func (s subject) selected(term *cluster.Term) (cohorts []*cluster.Cohort) {
	for _, cohort := range s.Cluster.Select(term.Selector) {
		if s.Cluster.Covers(term, s.Pod.Namespace, cohort.Namespace) {
			cohorts = append(cohorts, cohort)
		}
	}
	return cohorts
}
