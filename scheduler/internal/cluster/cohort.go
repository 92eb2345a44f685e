package cluster

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Cohort is the pods that no selector and no affinity rule can tell apart:
// those with one namespace, one set of labels and one set of terms. A selector
// is matched once against a cohort, however many pods come and go in it.
type Cohort struct {
	Namespace string
	Labels    labels.Set
	Terms     *Terms
	Spots     []Spot // in no fixed order

	spotOf map[*Node]int
	key    string
	serial uint64
	users  int // 0 once the cohort is dead
}

// Spot counts a cohort's pods on one node, which may have no slot.
type Spot struct {
	Node       *Node
	Pods, Live int32 // Live leaves out the terminating ones
}

type cohorts struct {
	byKey     map[string]*Cohort
	all       []*Cohort // by serial, dead ones among them
	withTerms []*Cohort
	serial    uint64
	scratch   []byte
	names     []string // scratch too
}

// WithTerms returns the cohorts that have pod affinity or anti-affinity, in no fixed order.
func (c *Cluster) WithTerms() []*Cohort { return c.cohorts.withTerms }

func (t *cohorts) acquire(namespace string, set map[string]string, terms *Terms) *Cohort {
	c := wire.Writer(t.scratch[:0])
	wire.String(c, &namespace)
	wire.String(c, &cmp.Or(terms, &Terms{}).key)
	t.names = t.names[:0]
	for name := range set {
		t.names = append(t.names, name)
	}
	slices.Sort(t.names)
	for _, name := range t.names {
		value := set[name]
		wire.String(c, &name)
		wire.String(c, &value)
	}
	t.scratch = c.Buffer()
	cohort := t.byKey[string(t.scratch)]
	if cohort == nil {
		t.serial++
		cohort = &Cohort{Namespace: namespace, Labels: set, Terms: terms, key: string(t.scratch), serial: t.serial}
		t.byKey[cohort.key], t.all = cohort, append(t.all, cohort)
		if terms != nil {
			t.withTerms = append(t.withTerms, cohort)
		}
	}
	cohort.users++
	return cohort
}

func (t *cohorts) release(cohort *Cohort) {
	if cohort.users--; cohort.users > 0 {
		return
	}
	delete(t.byKey, cohort.key)
	if cohort.Terms != nil {
		t.withTerms = slices.DeleteFunc(t.withTerms, (*Cohort).dead)
	}
	if len(t.all) > 2*len(t.byKey) {
		t.all = slices.DeleteFunc(t.all, (*Cohort).dead)
	}
}

func (c *Cohort) dead() bool { return c.users == 0 }

func (c *Cohort) count(pod *Pod, sign int32) {
	i, known := c.spotOf[pod.Node]
	if !known {
		if c.spotOf == nil {
			c.spotOf = map[*Node]int{}
		}
		i = len(c.Spots)
		c.spotOf[pod.Node], c.Spots = i, append(c.Spots, Spot{Node: pod.Node})
	}
	spot := &c.Spots[i]
	if !pod.Terminating {
		spot.Live += sign
	}
	if spot.Pods += sign; spot.Pods == 0 {
		last := len(c.Spots) - 1
		*spot = c.Spots[last]
		c.spotOf[spot.Node] = i
		delete(c.spotOf, pod.Node)
		c.Spots = c.Spots[:last]
	}
}

// Selector is a label selector with the key under which its matches are kept.
type Selector struct {
	labels.Selector
	key string
}

// NewSelector wraps a parsed selector.
func NewSelector(selector labels.Selector) Selector {
	if _, selects := selector.Requirements(); !selects {
		return Selector{selector, "nothing"}
	}
	return Selector{selector, ":" + selector.String()}
}

type selection struct {
	cohorts []*Cohort
	scanned uint64 // the last serial that was matched
}

// Select returns the cohorts, of any namespace, whose labels match, in no fixed order.
func (c *Cluster) Select(selector Selector) []*Cohort {
	s, ok := c.selectors.Get(selector.key)
	if !ok {
		s = &selection{}
		c.selectors.Put(selector.key, s)
	}
	s.cohorts = slices.DeleteFunc(s.cohorts, (*Cohort).dead)
	all := c.cohorts.all
	from, _ := slices.BinarySearchFunc(all, s.scanned+1, func(c *Cohort, serial uint64) int { return cmp.Compare(c.serial, serial) })
	for _, cohort := range all[from:] {
		if !cohort.dead() && selector.Matches(cohort.Labels) {
			s.cohorts = append(s.cohorts, cohort)
		}
	}
	s.scanned = c.cohorts.serial
	return s.cohorts
}

// Spots yields where a namespace's matching pods are, leaving out names with no Node.
func (c *Cluster) Spots(selector Selector, namespace string) iter.Seq[Spot] {
	return func(yield func(Spot) bool) {
		for _, cohort := range c.Select(selector) {
			if cohort.Namespace != namespace {
				continue
			}
			for _, spot := range cohort.Spots {
				if spot.Node.Slot >= 0 && !yield(spot) {
					return
				}
			}
		}
	}
}
