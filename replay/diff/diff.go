package diff

import (
	"cmp"
	"context"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/source"
)

// Filter chooses objects. Its zero value keeps all.
type Filter struct {
	filter.Filter // an object is kept if its labels matched at any time between the two moments
	Kinds         []eventlog.Kind
}

func (f *Filter) keeps(o *eventlog.Observed) bool {
	return f.MatchesKey(o.Key) && (len(f.Kinds) == 0 || slices.Contains(f.Kinds, o.Kind))
}

// Diff is what changed between two moments.
type Diff struct {
	From    store.Moment `json:"from"`
	To      store.Moment `json:"to"`
	Changes []Change     `json:"changes"` // by kind, then name, then age
}

// Change is what became of one object. A later object of the same name has another UID, and another Change.
type Change struct {
	Kind eventlog.Kind `json:"kind"`
	eventlog.Ref
	// An object that came and went has both Added and Deleted; one that only changed has neither.
	Added   *Author `json:"added,omitempty"`
	Deleted *Author `json:"deleted,omitempty"`
	// Fields go from the first version in the stretch to the last. Of an object that came or went, only a pod's node is given.
	Fields []Field `json:"fields,omitempty"`
}

// Field is one value that differs. The empty text is an absent value.
type Field struct {
	Path   string `json:"path"`
	Before string `json:"before"`
	After  string `json:"after"`
	By     Author `json:"by"` // of its last change
}

type identity struct {
	kind eventlog.Kind
	ref  eventlog.Ref
}

// objectHistory is a Change in the making.
type objectHistory struct {
	Change
	versions []version // from the one at the start, while the object is one that only changed
	leaving  *Author   // who began its deletion
	node     string
	selected bool // some version matched the selector
}

// Between compares the states just after two moments.
func Between(ctx context.Context, src *source.Source, from, to store.Moment, only Filter) (*Diff, error) {
	if from.Seq > to.Seq {
		return nil, errors.WithHint(errors.Newf("%s is later than %s", from, to), "give the earlier moment first")
	}
	state, err := store.StateAt(ctx, src.Log, from.Seq)
	if err != nil {
		return nil, err
	}
	t := tracker{state: state, filter: only, present: map[identity]*objectHistory{}}
	for e, err := range src.Events(ctx, from.Seq+1, to.Seq) {
		if err != nil {
			return nil, err
		}
		if err := t.apply(e); err != nil {
			return nil, err
		}
	}
	d := &Diff{From: from, To: to, Changes: []Change{}}
	for _, h := range t.all {
		if !h.selected {
			continue
		}
		if err := h.finish(); err != nil {
			return nil, errors.Wrapf(err, "comparing %s %s", h.Kind, h.Key)
		}
		if h.Added != nil || h.Deleted != nil || len(h.Fields) > 0 {
			d.Changes = append(d.Changes, h.Change)
		}
	}
	slices.SortStableFunc(d.Changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Kind.String(), b.Kind.String()), a.Compare(b.Key))
	})
	return d, nil
}

type tracker struct {
	state   *projector.State
	filter  Filter
	present map[identity]*objectHistory
	all     []*objectHistory
}

func (t *tracker) apply(e eventlog.Event) error {
	o, _ := e.Body.(*eventlog.Observed)
	if o == nil || !t.filter.keeps(o) {
		return t.state.Apply(e)
	}
	old := t.state.Get(o.Kind, o.Key)
	v := versionOf(t.state, e, o)
	matchedBefore := t.filter.MatchesIn(t.state, o.Kind, o.Key)
	if err := t.state.Apply(e); err != nil {
		return err
	}
	id := identity{kind: o.Kind, ref: o.Ref}
	h := t.present[id]
	if h == nil {
		h = &objectHistory{Change: Change{Kind: o.Kind, Ref: o.Ref}}
		t.present[id] = h
		t.all = append(t.all, h)
		if old == nil {
			h.Added = new(v.seen)
		} else {
			h.versions = []version{{object: old.Value()}}
			h.node = nodeOf(old.Value())
		}
	}
	h.selected = h.selected || matchedBefore || t.filter.MatchesIn(t.state, o.Kind, o.Key)
	if o.Op == eventlog.OpDeleted {
		h.Deleted = cmp.Or(h.leaving, new(v.authorOf(pathDeletion)))
		h.versions = nil
		h.Deleted.Sequence = e.Seq
		h.Deleted.Time = e.Time
		delete(t.present, id)
		return nil
	}
	v.object = t.state.Get(o.Kind, o.Key).Value()
	if old != nil {
		v.seen.Manager = journal.Author(v.seen.Manager, journal.Changes(old.Value(), v.object))
	}
	h.follow(&v, old == nil)
	return nil
}

func (h *objectHistory) follow(v *version, first bool) {
	if node := nodeOf(v.object); node != h.node {
		by := v.authorOf(pathNode)
		if first {
			by = v.seen
		}
		h.Fields = []Field{{Path: pathNode, Before: h.node, After: node, By: by}}
		h.node = node
	}
	if h.leaving == nil && v.object.GetDeletionTimestamp() != nil {
		h.leaving = new(v.authorOf(pathDeletion))
	}
	if h.Added == nil {
		h.versions = append(h.versions, *v)
	}
}

func nodeOf(object eventlog.Object) string {
	if pod, ok := object.(*corev1.Pod); ok {
		return pod.Spec.NodeName
	}
	return ""
}

// finish compares the first version with the last, and credits each field to the last version that touched it.
func (h *objectHistory) finish() error {
	if len(h.versions) == 0 {
		return nil
	}
	trees := make([]*tree, len(h.versions))
	for i := range h.versions {
		var err error
		trees[i], err = treeOf(h.versions[i].object)
		if err != nil {
			return err
		}
	}
	h.Fields = compare("", trees[0], trees[len(trees)-1])
	for i := 1; i < len(trees); i++ {
		steps := compare("", trees[i-1], trees[i])
		if !slices.ContainsFunc(steps, func(step Field) bool { return step.After != "" }) {
			h.versions[i].seen.Manager = "" // a removal leaves no managed field, so this one is an earlier change's
		}
		for _, step := range steps {
			for j := range h.Fields {
				if field := &h.Fields[j]; overlaps(field.Path, step.Path) {
					field.By = h.versions[i].authorOf(step.Path)
				}
			}
		}
	}
	return nil
}
