package shadow

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

// view is the cluster with some objects in other versions than the log has at this moment. nil stands for an absent one.
type view map[objectID]*projector.Object

// world is the cluster just before the answer that is being judged. It can show a view of that instead.
type world struct {
	*simulate.Scratch
	state  *projector.State
	shown  view
	logged view // the versions that shown has replaced
	orders nodeOrders
}

func newWorld(state *projector.State, options scheduler.Options) (*world, error) {
	scratch, err := simulate.NewScratch(state, options)
	return &world{Scratch: scratch, state: state, logged: view{}}, err
}

// advance moves on past a change.
func (w *world) advance(c *change) {
	w.show(nil)
	w.Now = c.time
	w.put(c.id, c.after)
	if c.id.kind == eventlog.KindNode && rearranges(c) {
		w.orders = nil
	}
}

// show changes only the objects in which the view differs from the one before. The nil view is the log's own.
func (w *world) show(v view) {
	for _, id := range sortedIDs(w.shown) {
		if _, kept := v[id]; !kept {
			w.put(id, w.logged[id])
			delete(w.logged, id)
		}
	}
	for _, id := range sortedIDs(v) {
		version, replaced := w.shown[id]
		if !replaced {
			w.logged[id] = w.state.Get(id.kind, id.key)
		}
		if !replaced || version != v[id] {
			w.put(id, v[id])
		}
	}
	w.shown = v
}

// sortedIDs keeps the order of a map out of the answers.
func sortedIDs(v view) []objectID {
	return slices.SortedFunc(maps.Keys(v), func(a, b objectID) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), a.key.Compare(b.key))
	})
}

func (w *world) put(id objectID, object *projector.Object) {
	if object == nil {
		w.Delete(id.kind, id.key)
		return
	}
	w.PutRecord(trim.Record{Kind: id.kind, Ref: object.Ref, Object: object.Raw()})
}

// assess tries a pod in a view, with the device allocator if it needs that. The result is valid until the next call.
func (w *world) assess(ctx context.Context, v view, pod eventlog.Key, node string) (*scheduler.Assessment, error) {
	w.show(v)
	var answers []projector.Answer
	for w.Err() == nil {
		a, err := w.Core().Assess(pod, node, answers)
		if err != nil || a.Question == nil {
			return a, err
		}
		answer := a.Question.Allocate(ctx)
		a.Question.Complete(answer)
		// A lone pod reads only the first, and a gang has one for each kind of member.
		answers = slices.Insert(answers, 0, projector.Answer{Answer: answer})
		w.Fail(ctx.Err())
	}
	return nil, w.Err()
}
