package cluster

import (
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/labelindex"
)

// fewNamespaces are searched one by one. For a term that lists more, one search of all namespaces is quicker.
const fewNamespaces = 16

// Terms is a pod's affinity to other pods, parsed.
type Terms struct {
	Affinity, AntiAffinity []Term // required
	Preferred              []Term // anti-affinity has a negative weight
	Err                    error  // a selector that does not parse; its term matches nothing

	key string // equal for equal terms
}

// Term selects pods, and names the label whose domains they count in.
type Term struct {
	*labelindex.Selector
	TopologyKey string
	Weight      int64 // 1 if the term is required

	namespaces        []string             // sorted, each once
	namespaceSelector *labelindex.Selector // nil if unset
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

// parse returns the required terms, and adds the preferred ones to t with their weights times sign.
func (t *Terms) parse(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm, sign int64) (parsed []Term) {
	for i := range required {
		parsed = append(parsed, t.parseOne(&required[i], 1))
	}
	for i := range preferred {
		t.Preferred = append(t.Preferred, t.parseOne(&preferred[i].PodAffinityTerm, sign*int64(preferred[i].Weight)))
	}
	return parsed
}

func (t *Terms) parseOne(term *corev1.PodAffinityTerm, weight int64) Term {
	parsed := Term{TopologyKey: term.TopologyKey, Weight: weight}
	parsed.namespaces = slices.Compact(slices.Sorted(slices.Values(term.Namespaces)))
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	if err == nil && term.NamespaceSelector != nil {
		var ofNamespaces labels.Selector
		ofNamespaces, err = metav1.LabelSelectorAsSelector(term.NamespaceSelector)
		if err == nil {
			parsed.namespaceSelector = labelindex.NewSelector(ofNamespaces)
		}
	}
	if err != nil {
		selector = labels.Nothing()
		if t.Err == nil {
			t.Err = errors.WithStack(err)
		}
	}
	parsed.Selector = labelindex.NewSelector(selector)
	return parsed
}

// Covers reports whether a term of a pod in the namespace owner looks into a namespace with these labels.
func (t *Term) Covers(owner, namespace string, namespaceLabels labels.Set) bool {
	if _, listed := slices.BinarySearch(t.namespaces, namespace); listed {
		return true
	}
	if t.namespaceSelector == nil {
		return len(t.namespaces) == 0 && namespace == owner
	}
	return t.namespaceSelector.Matches(namespaceLabels)
}

// scope returns the namespaces that hold all that a term of a pod in the namespace owner can match.
func (t *Term) scope(owner string) []string {
	switch {
	case t.namespaceSelector != nil, slices.Contains(t.namespaces, labelindex.AnyNamespace):
		return []string{labelindex.AnyNamespace}
	case len(t.namespaces) == 0:
		return []string{owner}
	default:
		return t.namespaces
	}
}

// Matches reports whether a term of a pod in the namespace owner selects a cohort.
func (c *Cluster) Matches(term *Term, owner string, cohort *Cohort) bool {
	return term.Matches(cohort.Labels) && c.covers(term, owner, cohort.Namespace)
}

func (c *Cluster) covers(term *Term, owner, namespace string) bool {
	var namespaceLabels labels.Set
	if term.namespaceSelector != nil && !term.namespaceSelector.Empty() {
		namespaceLabels = c.namespaceLabels(namespace)
	}
	return term.Covers(owner, namespace, namespaceLabels)
}

func (c *Cluster) namespaceLabels(name string) labels.Set {
	if object := projector.Find[*corev1.Namespace](c.State, eventlog.KindNamespace, "", name); object != nil {
		return object.Labels
	}
	return nil
}

// Selected returns the placed cohorts that a term of a pod in the namespace owner matches, in no fixed order.
// The list is valid until something else is selected.
func (c *Cluster) Selected(term *Term, owner string) []*Cohort {
	scope := term.scope(owner)
	if len(scope) > fewNamespaces || !c.caches {
		scope = []string{labelindex.AnyNamespace}
	}
	selected := c.cohorts.selected[:0]
	for _, namespace := range scope {
		selected = c.appendSelected(selected, term.Selector, namespace)
	}
	c.cohorts.selected = selected
	if scope[0] != labelindex.AnyNamespace {
		return selected
	}
	return slices.DeleteFunc(selected, func(cohort *Cohort) bool { return !c.covers(term, owner, cohort.Namespace) })
}
