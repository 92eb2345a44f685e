package plan

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

// workerCount is fixed, so that a plan does not depend on the machine, and neither does the memory.
const workerCount = 2

// ErrNothingToAsk marks the error for a moment at which the cluster is not known, or has no such nodes as the question needs.
var ErrNothingToAsk = errors.New("nothing to ask about")

// Cluster is the moment from which plans start. It keeps the whole state and not only the objects, because
// ties between nodes are broken by when each was last chosen.
type Cluster struct {
	options Options
	entries []projector.Entry
	moment  store.Moment
	epoch   eventlog.Epoch

	mu    sync.Mutex
	spare *player // the copy that was loaded, until it is needed
}

// Load takes a Scratch over. It must have no Model.
func Load(ctx context.Context, scratch *simulate.Scratch, options Options) (*Cluster, error) {
	state := scratch.Core().State()
	settings := scratch.Core().Config()
	if settings == nil || !state.Synced() {
		return nil, errors.WithHint(errors.Mark(errors.New("at that moment the scheduler was still reading the cluster"), ErrNothingToAsk), "give --at a later moment")
	}
	last, _ := state.Epoch()
	c := &Cluster{
		options: options,
		entries: slices.Collect(state.Entries()),
		moment:  store.MomentOfState(state),
		epoch: eventlog.Epoch{
			Identity: "plan", Version: scheduler.Version(), Rules: last.Rules, Release: settings.Release,
			Mode: eventlog.ModeSimulated, Config: settings.Encode(),
		},
	}
	c.spare = c.playOn(ctx, scratch)
	return c, c.spare.Err()
}

// newPlayer returns a fresh copy of the cluster.
func (c *Cluster) newPlayer(ctx context.Context) (*player, error) {
	c.mu.Lock()
	spare := c.spare
	c.spare = nil
	c.mu.Unlock()
	if spare != nil {
		spare.ctx = ctx
		return spare, nil
	}
	return c.restore(ctx, nil)
}

// restore makes a copy whose events go to sink, which may be nil.
func (c *Cluster) restore(ctx context.Context, sink func(eventlog.Event) error) (*player, error) {
	state, err := projector.Restore(slices.Values(c.entries))
	if err != nil {
		return nil, err
	}
	scratch, err := simulate.NewScratch(state, c.options.Core)
	if err != nil {
		return nil, err
	}
	scratch.Sink = sink
	p := c.playOn(ctx, scratch)
	return p, p.Err()
}

// prove plays a script on a fresh copy, with the real queue.
func (c *Cluster) prove(ctx context.Context, question string, script func(*player)) (*player, *Plan, error) {
	p, err := c.newPlayer(ctx)
	if err != nil {
		return nil, nil, err
	}
	before := p.loads()
	script(p)
	if p.Err() != nil {
		return nil, nil, p.Err()
	}
	plan := p.outcome(before)
	plan.Question = question
	plan.script = script
	return p, plan, p.Err()
}

// LogStart is where a plan's log begins. The events before it are in its first snapshot.
func (c *Cluster) LogStart() eventlog.Position {
	return eventlog.Position{Frame: 1, Seq: c.moment.Seq, Hash: sha256.Sum256([]byte(c.moment.String()))}
}

// Record plays a plan's proof again, into an empty log that begins at LogStart.
func (c *Cluster) Record(ctx context.Context, plan *Plan, log eventlog.Store) error {
	recording, err := store.NewRecordingOf(ctx, log, c.LogStart(), c.moment.Time, slices.Values(c.entries))
	if err != nil {
		return err
	}
	p, err := c.restore(ctx, func(e eventlog.Event) error { return recording.Add(ctx, e) })
	if err != nil {
		return err
	}
	plan.Begins = p.state.Seq()
	plan.script(p)
	if p.Err() != nil {
		return p.Err()
	}
	return recording.Flush(ctx)
}

func (c *Cluster) timedOut() bool {
	return !c.options.Deadline.IsZero() && time.Now().After(c.options.Deadline)
}

func (c *Cluster) progress(done, total int) {
	if c.options.Progress == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.options.Progress(uint64(done), uint64(total))
}

// workers are the players of a search. Each is made when it first has work.
type workers struct {
	cluster *Cluster
	players [workerCount]*player
}

func (c *Cluster) newWorkers(ctx context.Context) (*workers, error) {
	first, err := c.newPlayer(ctx)
	return &workers{cluster: c, players: [workerCount]*player{first}}, err
}

// inTrials runs count tasks, each in a trial of its own, and returns their results in order. A trial leaves
// no trace, so no result depends on which worker had the task.
func inTrials[T any](ctx context.Context, w *workers, count int, task func(p *player, i int) T) ([]T, error) {
	results := make([]T, count)
	var group errgroup.Group
	var taken atomic.Int64
	for worker := range min(workerCount, count) {
		group.Go(func() (err error) {
			if w.players[worker] == nil {
				w.players[worker], err = w.cluster.newPlayer(ctx)
			}
			if err != nil {
				return err
			}
			p := w.players[worker]
			for p.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= count {
					break
				}
				began := p.begin()
				results[i] = task(p, i)
				p.rollback(began)
				clear(p.origins)
			}
			return p.Err()
		})
	}
	return results, group.Wait()
}
