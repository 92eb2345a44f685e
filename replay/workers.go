package replay

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

// maxObjectsHeld bounds the memory, since each worker holds a whole state. A third or further worker starts only
// if all the states together stay within so many objects, which take about a gibibyte.
const maxObjectsHeld = 400_000

// verifier shares the stretches of one log out among workers, and joins what they find.
type verifier struct {
	log     eventlog.Log
	options VerifyOptions
	anchors anchors
	// history belongs to the first section until that is done, and to run from then on.
	history history
	// boundaries are where the stretches begin, in order: the start of the log, and each later snapshot.
	boundaries []uint64
	lastSeq    uint64 // Roughly where the log ends. It only guides the sharing out.
	workers    sync.WaitGroup

	mu          sync.Mutex
	owners      map[uint64]*section // By boundary, the section that has begun the stretch.
	workerCount int
	eventsDone  uint64
}

func (v *verifier) run(ctx context.Context) error {
	state, start, err := store.Oldest(ctx, v.log)
	if err != nil {
		return err
	}
	if err := v.findBoundaries(ctx, start.Seq); err != nil {
		return err
	}
	current := v.newSection(start.Seq)
	first, err := newSectionVerifier(v, current, state, start)
	if err != nil {
		return err
	}
	v.history.First = start.Seq + 1
	v.anchors.start(state)
	v.owners = map[uint64]*section{start.Seq: current}
	v.workerCount = 1

	ctx, cancel := context.WithCancel(ctx)
	defer v.workers.Wait()
	defer cancel()
	v.workers.Go(func() {
		first.run(ctx)
		v.work(ctx)
	})
	for {
		<-current.done
		if err := v.history.join(current); err != nil {
			return err
		}
		if current.next == nil {
			return v.finish(start, current.finalState)
		}
		current = current.next
	}
}

func (v *verifier) findBoundaries(ctx context.Context, startSeq uint64) error {
	snapshots, err := store.Snapshots(ctx, v.log)
	if err != nil {
		return err
	}
	bounds, err := v.log.Bounds(ctx)
	if err != nil {
		return err
	}
	v.boundaries = []uint64{startSeq}
	for _, snapshot := range snapshots {
		v.boundaries = append(v.boundaries, max(snapshot.Seq, startSeq))
	}
	slices.Sort(v.boundaries)
	v.boundaries = slices.Compact(v.boundaries)
	v.lastSeq = max(bounds.Head.Seq, slices.Max(v.boundaries))
	return nil
}

// finish makes the checks that need the whole log, given where it starts and the state at its end.
func (v *verifier) finish(start eventlog.Position, state *projector.State) error {
	h := &v.history
	if v.options.Anchors != nil {
		if err := v.anchors.finish(state, h, v.options.Excerpt); err != nil {
			return err
		}
	}
	if v.options.Head != nil && !h.headSeen {
		expired, problem := v.options.missingHead(start)
		if problem != nil {
			return problem
		}
		h.ExpiredHead = expired
	}
	if v.options.Digest {
		h.Digest = state.Digest()
	}
	return nil
}

// addWorker starts one more worker, if there is a core for it and room for another state like this one.
// Each new section calls it, so the workers start one after another, as the size of the states becomes known.
func (v *verifier) addWorker(ctx context.Context, state *projector.State) {
	objects := 0
	for kind := range eventlog.Kinds() {
		objects += state.Len(kind)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	hasCore := v.workerCount < cmp.Or(v.options.Workers, runtime.GOMAXPROCS(0))
	hasRoom := v.workerCount == 1 || (v.workerCount+1)*objects <= maxObjectsHeld
	if hasCore && hasRoom {
		v.workerCount++
		v.workers.Go(func() { v.work(ctx) })
	}
}

// work verifies new sections until every stretch has been begun.
func (v *verifier) work(ctx context.Context) {
	for ctx.Err() == nil {
		s := v.split()
		if s == nil {
			return
		}
		s.runFromSnapshot(ctx, v)
	}
}

// split returns a new section at the free boundary that is farthest from those that have an owner, or nil if none is
// free. Long sections are best, because each one pays for restoring a state and for filling the core's caches.
func (v *verifier) split() *section {
	v.mu.Lock()
	defer v.mu.Unlock()
	var best, bestDistance uint64
	for from := 0; from < len(v.boundaries); {
		to := from + 1
		for to < len(v.boundaries) && v.owners[v.boundaries[to]] == nil {
			to++
		}
		endSeq := v.lastSeq
		if to < len(v.boundaries) {
			endSeq = v.boundaries[to]
		}
		for _, seq := range v.boundaries[from+1 : to] {
			distance := min(seq-v.boundaries[from], endSeq-seq)
			if distance > bestDistance {
				best = seq
				bestDistance = distance
			}
		}
		from = to
	}
	if bestDistance == 0 {
		return nil
	}
	v.owners[best] = v.newSection(best)
	return v.owners[best]
}

func (v *verifier) newSection(startSeq uint64) *section {
	return &section{
		startSeq: startSeq, isFirst: startSeq == v.boundaries[0],
		started: make(chan struct{}), done: make(chan struct{}),
	}
}

// claim gives a section the stretch after a boundary, unless another has it already. It returns the owner.
func (v *verifier) claim(boundary uint64, s *section) *section {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.owners[boundary] == nil {
		v.owners[boundary] = s
	}
	return v.owners[boundary]
}

func (v *verifier) isBoundary(seq uint64) bool {
	_, found := slices.BinarySearch(v.boundaries, seq)
	return found
}

func (v *verifier) reportProgress(events uint64) {
	if v.options.Progress == nil {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.eventsDone += events
	v.options.Progress(v.boundaries[0] + v.eventsDone)
}
