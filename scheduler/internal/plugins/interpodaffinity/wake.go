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
	s := newSubject(in)
	if change.Kind == eventlog.KindNamespace {
		return s.heedsNamespace(change.Key.Name, labelsOf(change.Old), labelsOf(change.New))
	}
	if change.AffectsTopology() {
		return true
	}
	left, came := change.Moves()
	if came != nil && s.attractedTo(came.Cohort) {
		return true
	}
	if left == nil {
		return false
	}
	// The last peer's leaving matters too: the pod may then be the first of its group.
	own := s.Pod.Cohort
	return s.attractedTo(left.Cohort) || s.Cluster.AntiAffinityMatches(own.Owners, left.Cohort) || s.Cluster.AntiAffinityMatches(left.Cohort.Owners, own)
}

func labelsOf(object *projector.Object) labels.Set {
	if object == nil {
		return nil
	}
	return object.Value.GetLabels()
}

// heedsNamespace reports whether a change to a namespace's labels can alter the pod's answer.
func (s subject) heedsNamespace(name string, before, after labels.Set) bool {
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
			if covered && !covers || covers && !covered && s.Cluster.HasPlacedPods(name) {
				return true
			}
		}
	}
	return false
}
