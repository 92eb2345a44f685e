package interpodaffinity

import (
	"maps"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

func (plugin) Wakes(in framework.Input, change *cluster.Change) bool {
	s := newIncoming(in)
	if change.Kind == eventlog.KindNamespace {
		return s.affectedByNamespace(change.Key.Name, labelsOf(change.Old), labelsOf(change.New))
	}
	if change.AffectsTopology() {
		return true
	}
	left, came := change.Moves()
	if came != nil && s.matchesAffinity(came.Cohort) {
		return true
	}
	if left == nil {
		return false
	}
	// When the last pod that its affinity matches leaves, the pod may pass as the first of its kind.
	if s.matchesAffinity(left.Cohort) {
		return true
	}
	own := s.Pod.Cohort
	return s.Cluster.AntiAffinityMatches(own.Owners, left.Cohort) || s.Cluster.AntiAffinityMatches(left.Cohort.Owners, own)
}

func labelsOf(object *projector.Object) labels.Set {
	if object == nil {
		return nil
	}
	return object.Value().GetLabels()
}

// affectedByNamespace reports whether a change to a namespace's labels can alter the pod's answer.
func (s incoming) affectedByNamespace(name string, before, after labels.Set) bool {
	if maps.Equal(before, after) {
		return false
	}
	if name == s.Pod.Namespace {
		return true // the terms of other pods may select it
	}
	for _, terms := range [][]cluster.Term{s.terms.Affinity, s.terms.AntiAffinity} {
		for i := range terms {
			covered := terms[i].Covers(s.Pod.Namespace, name, before)
			covers := terms[i].Covers(s.Pod.Namespace, name, after)
			// A namespace that is no longer covered counts even if it is empty now. Changes are offered
			// in batches, so the leaving of its last pod may have been judged by the new labels.
			lost := covered && !covers
			gained := covers && !covered
			if lost || gained && s.Cluster.HasPlacedPods(name) {
				return true
			}
		}
	}
	return false
}
