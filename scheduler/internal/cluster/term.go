package cluster

import (
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Terms is a pod's affinity to other pods, parsed.
type Terms struct {
	Affinity, AntiAffinity []Term // required
	Preferred              []Term // anti-affinity has a negative weight
	Err                    error  // a selector that does not parse; its term matches nothing

	key string
}

// Term selects pods, and names the label whose domains they count in.
type Term struct {
	Selector
	TopologyKey string
	Weight      int64

	namespaces        []string
	namespaceSelector labels.Selector // nil if unset
}

func parseTerms(affinity *corev1.Affinity) *Terms {
	if affinity == nil || affinity.PodAffinity == nil && affinity.PodAntiAffinity == nil {
		return nil
	}
	key, err := (&corev1.Affinity{PodAffinity: affinity.PodAffinity, PodAntiAffinity: affinity.PodAntiAffinity}).Marshal()
	t := &Terms{key: string(key), Err: err}
	if a := affinity.PodAffinity; a != nil {
		t.Affinity = t.parse(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution, +1)
	}
	if a := affinity.PodAntiAffinity; a != nil {
		t.AntiAffinity = t.parse(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution, -1)
	}
	return t
}

func (t *Terms) parse(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm, sign int64) (parsed []Term) {
	for i := range required {
		parsed = append(parsed, t.parseOne(&required[i], 0))
	}
	for i := range preferred {
		t.Preferred = append(t.Preferred, t.parseOne(&preferred[i].PodAffinityTerm, sign*int64(preferred[i].Weight)))
	}
	return parsed
}

func (t *Terms) parseOne(term *corev1.PodAffinityTerm, weight int64) Term {
	parsed := Term{TopologyKey: term.TopologyKey, Weight: weight, namespaces: term.Namespaces}
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	if err == nil && term.NamespaceSelector != nil {
		parsed.namespaceSelector, err = metav1.LabelSelectorAsSelector(term.NamespaceSelector)
	}
	if err != nil {
		selector = labels.Nothing()
		if t.Err == nil {
			t.Err = errors.WithStack(err)
		}
	}
	parsed.Selector = NewSelector(selector)
	return parsed
}

// Matches reports whether a term of a pod in the namespace owner selects a cohort.
func (c *Cluster) Matches(term *Term, owner string, cohort *Cohort) bool {
	return term.Matches(cohort.Labels) && c.Covers(term, owner, cohort.Namespace)
}

// Covers reports whether a term of a pod in the namespace owner looks into a namespace.
func (c *Cluster) Covers(term *Term, owner, namespace string) bool {
	switch {
	case slices.Contains(term.namespaces, namespace):
		return true
	case term.namespaceSelector == nil:
		return len(term.namespaces) == 0 && namespace == owner
	}
	var set labels.Set
	if object := projector.Find[*corev1.Namespace](c.State, eventlog.KindNamespace, "", namespace); object != nil {
		set = object.Labels
	}
	return term.namespaceSelector.Matches(set)
}
