package cluster

import (
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/eventlog/wire"
	"github.com/berth-scheduler/berth/scheduler/internal/labelindex"
)

// Cohort is the pods that no selector and no affinity rule can tell apart:
// those with one namespace, one set of labels and one set of terms. A selector
// is matched against a cohort, however many pods come and go in it.
//
// A cohort is placed while one of its pods is on a node or nominated to one.
// Only placed cohorts are indexed, so a pod that waits costs the others nothing.
type Cohort struct {
	Namespace string
	Labels    labels.Set
	Owners    *TermOwners // nil without pod affinity or anti-affinity
	ByNode    NodeCounts

	key    string
	users  int                        // pods, placed or not
	placed int                        // pods that are on a node or nominated
	entry  *labelindex.Entry[*Cohort] // nil unless the cohort is placed
}

// LabelSet returns the cohort's labels.
func (c *Cohort) LabelSet() labels.Set { return c.Labels }

type cohorts struct {
	byKey  map[string]*Cohort
	placed labelindex.Sets[*Cohort]

	// Scratch memory.
	key      []byte
	names    []string
	selected []*Cohort
}

// acquireCohort returns a pod's cohort, and counts the pod as a user until releaseCohort.
func (c *Cluster) acquireCohort(namespace string, set map[string]string, terms *Terms) *Cohort {
	owners := c.terms.ownersOf(namespace, terms)
	key := c.cohorts.keyOf(namespace, set, owners)
	cohort := c.cohorts.byKey[string(key)]
	if cohort == nil {
		cohort = &Cohort{Namespace: namespace, Labels: set, Owners: owners, key: string(key)}
		c.cohorts.byKey[cohort.key] = cohort
		if owners != nil {
			owners.cohorts++
		}
	}
	cohort.users++
	return cohort
}

// keyOf encodes all that the pods of a cohort have in common. The bytes are valid until the next call.
func (t *cohorts) keyOf(namespace string, set map[string]string, owners *TermOwners) []byte {
	var ownersSerial uint64
	if owners != nil {
		ownersSerial = owners.serial
	}
	t.names = t.names[:0]
	for name := range set {
		t.names = append(t.names, name)
	}
	slices.Sort(t.names)

	coder := wire.Writer(t.key[:0])
	wire.String(coder, &namespace)
	wire.Uint(coder, &ownersSerial)
	for _, name := range t.names {
		value := set[name]
		wire.String(coder, &name)
		wire.String(coder, &value)
	}
	t.key = coder.Buffer()
	return t.key
}

func (c *Cluster) releaseCohort(cohort *Cohort) {
	cohort.users--
	c.dropCohortIfUnused(cohort)
}

func (c *Cluster) dropCohortIfUnused(cohort *Cohort) {
	if cohort.users > 0 {
		return
	}
	if c.pinned {
		c.unused.cohorts[cohort] = struct{}{}
		return
	}
	delete(c.cohorts.byKey, cohort.key)
	if cohort.Owners != nil {
		c.terms.release(cohort.Owners)
	}
}

// countPlaced follows a pod that comes to a node or is nominated to one (+1), or that no longer is (-1).
func (c *Cluster) countPlaced(pod *Pod, sign int32) {
	cohort := pod.Cohort
	if pod.Node != nil {
		cohort.ByNode.count(pod, sign)
	}
	cohort.placed += int(sign)
	if cohort.placed == 0 {
		c.cohorts.placed.Remove(cohort.entry)
		cohort.entry = nil
	} else if cohort.entry == nil {
		cohort.entry = c.cohorts.placed.Add(cohort, cohort.Namespace)
	}
	if cohort.Owners != nil {
		c.countPlacedOwner(pod, sign)
	}
}

// HasPlacedPods reports whether any pod of a namespace is on a node or nominated to one.
func (c *Cluster) HasPlacedPods(namespace string) bool { return c.cohorts.placed.Has(namespace) }

// appendSelected appends the placed cohorts that match in a namespace, which may be labelindex.AnyNamespace.
func (c *Cluster) appendSelected(list []*Cohort, selector *labelindex.Selector, namespace string) []*Cohort {
	if c.caches {
		return c.cohorts.placed.AppendMatching(list, selector, namespace)
	}
	for _, cohort := range c.cohorts.byKey {
		inScope := namespace == labelindex.AnyNamespace || namespace == cohort.Namespace
		if cohort.placed > 0 && inScope && selector.Matches(cohort.Labels) {
			list = append(list, cohort)
		}
	}
	return list
}

// CountByNode yields how many of a namespace's matching pods are on each node. A node comes once for each
// cohort, so the caller adds the counts up. The loop's body may not select pods, since the memory is shared.
func (c *Cluster) CountByNode(selector *labelindex.Selector, namespace string) iter.Seq[NodeCount] {
	return func(yield func(NodeCount) bool) {
		c.cohorts.selected = c.appendSelected(c.cohorts.selected[:0], selector, namespace)
		for _, cohort := range c.cohorts.selected {
			for _, count := range cohort.ByNode.List {
				if count.Node.Slot < 0 {
					continue
				}
				if !yield(count) {
					return
				}
			}
		}
	}
}
