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

// maxFoldDistance is the number of events up to which folding on is cheaper than restoring another snapshot.
const maxFoldDistance = 30_000

// stateRead asks for the state just after one event. look gets that state, or the reason why there is none.
// Several reads may share one state, so only the latest of all may change it.
type stateRead struct {
	seq  uint64
	look func(*projector.State, error)
}

// readStates serves all the reads. Those that lie close together share one state, which is folded forward from
// each to the next. Those that lie far apart get a state and a goroutine of their own.
func readStates(ctx context.Context, log eventlog.Log, reads []stateRead) {
	slices.SortStableFunc(reads, func(a, b stateRead) int { return cmp.Compare(a.seq, b.seq) })
	var walks sync.WaitGroup
	for len(reads) > 0 {
		n := 1
		for n < len(reads) && reads[n].seq-reads[n-1].seq <= maxFoldDistance {
			n++
		}
		near := reads[:n]
		walks.Go(func() {
			missed, err := readFromOneState(ctx, log, near)
			for _, v := range missed {
				v.look(nil, err)
			}
		})
		reads = reads[n:]
	}
	walks.Wait()
}

// readFromOneState serves reads that are in order from one state. It returns those that an error kept it from serving.
func readFromOneState(ctx context.Context, log eventlog.Log, reads []stateRead) ([]stateRead, error) {
	state, at, err := store.Nearest(ctx, log, reads[0].seq)
	if err != nil {
		return reads, err
	}
	reads = serve(state, reads)
	if len(reads) == 0 {
		return nil, nil
	}
	for e, err := range eventlog.Events(ctx, log, at) {
		if err == nil {
			err = state.Apply(e)
		}
		if err != nil {
			return reads, err
		}
		reads = serve(state, reads)
		if len(reads) == 0 {
			return nil, nil
		}
	}
	return reads, eventlog.Damaged(0, "the log ends before event %d", reads[0].seq)
}

// serve gives the state to the reads that ask for it, and returns the rest.
func serve(state *projector.State, reads []stateRead) []stateRead {
	seq := state.Seq()
	for len(reads) > 0 && reads[0].seq == seq {
		reads[0].look(state, nil)
		reads = reads[1:]
	}
	return reads
}
