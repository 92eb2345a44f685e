package explain

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

// stride is the number of events up to which folding on is cheaper than restoring another snapshot.
const stride = 30_000

// visit is a look at the state just after one event. Only the last visit may change the state.
type visit struct {
	seq  uint64
	look func(*projector.State, error)
}

// tour pays the visits. Those that lie far apart get a state and a goroutine of their own.
func tour(ctx context.Context, log eventlog.Log, visits []visit) {
	slices.SortStableFunc(visits, func(a, b visit) int { return cmp.Compare(a.seq, b.seq) })
	var walks sync.WaitGroup
	for len(visits) > 0 {
		n := 1
		for n < len(visits) && visits[n].seq-visits[n-1].seq <= stride {
			n++
		}
		near := visits[:n]
		walks.Go(func() {
			missed, err := walk(ctx, log, near)
			for _, v := range missed {
				v.look(nil, err)
			}
		})
		visits = visits[n:]
	}
	walks.Wait()
}

// walk returns the visits that an error kept it from.
func walk(ctx context.Context, log eventlog.Log, visits []visit) ([]visit, error) {
	state, at, err := store.Nearest(ctx, log, visits[0].seq)
	if err != nil {
		return visits, err
	}
	done := func() bool {
		for seq := state.Seq(); len(visits) > 0 && visits[0].seq == seq; visits = visits[1:] {
			visits[0].look(state, nil)
		}
		return len(visits) == 0
	}
	if done() {
		return nil, nil
	}
	for e, err := range eventlog.Events(ctx, log, at) {
		if err == nil {
			err = state.Apply(e)
		}
		if err != nil || done() {
			return visits, err
		}
	}
	return visits, eventlog.Damaged(0, "the log ends before event %d", visits[0].seq)
}
