package labelindex

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

type generator struct{ *rand.Rand }

func (d generator) word(prefix string, kinds int) string { return fmt.Sprint(prefix, d.IntN(kinds)) }

func (d generator) set() labels.Set {
	set := labels.Set{}
	for range d.IntN(4) {
		set[d.word("k", 3)] = d.word("v", 3)
	}
	return set
}

func (d generator) selector(t *testing.T) *Selector {
	operators := []metav1.LabelSelectorOperator{
		metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist,
	}
	stated := &metav1.LabelSelector{}
	if d.IntN(3) == 0 {
		stated.MatchLabels = d.set()
	}
	for range d.IntN(3) {
		kind := d.IntN(len(operators))
		requirement := metav1.LabelSelectorRequirement{Key: d.word("k", 3), Operator: operators[kind]}
		if kind < 2 {
			requirement.Values = []string{d.word("v", 3), d.word("v", 3)}
		}
		stated.MatchExpressions = append(stated.MatchExpressions, requirement)
	}
	if d.IntN(20) == 0 {
		stated = nil
	}
	parsed, err := metav1.LabelSelectorAsSelector(stated)
	if err != nil {
		t.Fatal(err)
	}
	return NewSelector(parsed)
}

func (d generator) scope() string {
	if d.IntN(3) == 0 {
		return AnyNamespace
	}
	return d.word("ns", 2)
}

// item is in both indexes: in one by its labels, and in the other by its selector.
type item struct {
	number           int
	namespace, scope string
	set              labels.Set
	selector         *Selector
	asSet, asSelect  *Entry[*item]
}

func (i *item) LabelSet() labels.Set { return i.set }

func (i *item) selects(other *item) bool {
	return (i.scope == AnyNamespace || i.scope == other.namespace) && i.selector.Matches(other.set)
}

func numbers(items []*item, keep func(*item) bool) []int {
	var list []int
	for _, i := range items {
		if keep(i) {
			list = append(list, i.number)
		}
	}
	slices.Sort(list)
	return list
}

func TestIndexesFindWhatTryingEveryPairFinds(t *testing.T) {
	all := func(*item) bool { return true }
	for seed := range uint64(20) {
		d := generator{rand.New(rand.NewPCG(seed, 0))}
		var sets Sets[*item]
		var selectors Selectors[*item]
		var items []*item
		remove := func(at int) {
			sets.Remove(items[at].asSet)
			selectors.Remove(items[at].asSelect)
			items = slices.Delete(items, at, at+1)
		}
		for number := range 400 {
			added := &item{number: number, namespace: d.word("ns", 2), scope: d.scope(), set: d.set(), selector: d.selector(t)}
			added.asSet = sets.Add(added, added.namespace)
			added.asSelect = selectors.Add(added, added.selector, added.scope)
			items = append(items, added)
			asked := items[d.IntN(len(items))]
			if d.IntN(5) < 2+number/200*3 {
				remove(d.IntN(len(items)))
			}

			got := numbers(sets.AppendMatching(nil, asked.selector, asked.scope), all)
			if want := numbers(items, asked.selects); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %q in %s selects %v, want %v", seed, asked.selector, asked.scope, got, want)
			}
			got = numbers(slices.Collect(selectors.Matching(asked.namespace, asked.set)), all)
			if want := numbers(items, func(i *item) bool { return i.selects(asked) }); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %v in %s is selected by %v, want %v", seed, asked.set, asked.namespace, got, want)
			}
		}
		for len(items) > 0 {
			remove(0)
		}
		for _, emptied := range []*table[*item]{&sets.table, &selectors.table} {
			if len(emptied.lists)+len(emptied.labels) != 0 {
				t.Fatalf("seed %d: an empty index has %d lists of %d labels", seed, len(emptied.lists), len(emptied.labels))
			}
		}
	}
}
