package store

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

const (
	defaultInterval = time.Second
	// maxPending bounds the changes that wait. Beyond it they are dropped, and the cache is rebuilt from the log.
	maxPending = 1 << 20
)

// Options configures a Keeper.
type Options struct {
	// Dir is the data directory, which the caller has locked by opening the stream in it.
	Dir       string
	Retention Retention
	// Room, Full and Held are the methods of a stream.Stream. Without them the log has no limit, and no reader holds it.
	Room func(context.Context) (eventlog.Room, error)
	Full func() bool
	Held func(context.Context) (bool, error)
	// Seals is Stream.ReportedSeals. It is needed with Retention.SealerKeys.
	Seals func(context.Context) ([][]byte, error)
	// SnapshotEvery is the number of events between snapshots: by default 50,000, or the size of a larger state.
	SnapshotEvery uint64
	// Interval is the time between commits to bbolt, by default a second.
	Interval time.Duration
	Logger   *slog.Logger
}

// Status is what a Keeper knows of the storage, for metrics. The sizes and Oldest are at most a minute old.
type Status struct {
	// Lag is the number of acknowledged events that are not in bbolt yet.
	Lag                     uint64
	LogBytes, SnapshotBytes int64
	// Budget is the size that retention aims to stay under, and Capacity the size at which appends fail. 0 is none.
	Budget, Capacity int64
	// Oldest is the first moment that can be asked about, and Snapshot that of the newest snapshot.
	Oldest, Snapshot Moment
	// Failures counts the commits, snapshots and retention passes that failed. Each is tried again.
	Failures uint64
	// EarlyRemovals counts the stretches that were removed before their age, and Heaviest is who wrote most before the last.
	EarlyRemovals uint64
	Heaviest      Writer
	// UnsealedBytes is about the size of the frames that retention keeps for the sealer. LastSeal is when the newest
	// reported seal was made, or the Keeper was opened if that is later. Both are zero without Retention.SealerKeys.
	UnsealedBytes int64
	LastSeal      time.Time
}

// Keeper looks after a scheduler's stored state in the background: it commits acknowledged
// changes to bbolt and, on the leader, takes snapshots and applies retention.
type Keeper struct {
	log         eventlog.Store
	options     Options
	logger      *slog.Logger
	file        cacheFile
	leading     atomic.Bool
	checkpoints chan *eventlog.Checkpoint
	stop        func()

	mu      sync.Mutex
	pending pending
	status  Status
	saved   uint64 // the last event in bbolt

	// working is held for a round of upkeep and for loading, and guards what follows.
	working sync.Mutex
	cache   *cache // nil while there is no sound file
	upkeep  upkeep
	budget  budget
}

// pending is the changes since the last commit, the latest for each key.
type pending struct {
	at      eventlog.Position
	changes map[string][]byte
	dropped bool
}

// Open starts a Keeper. It does nothing until Load.
func Open(log eventlog.Store, options Options) *Keeper {
	k := &Keeper{
		log: log, options: options, logger: cmp.Or(options.Logger, slog.Default()),
		file: cacheFileIn(options.Dir), checkpoints: make(chan *eventlog.Checkpoint, 4),
	}
	if options.Room == nil {
		k.options.Room = func(context.Context) (eventlog.Room, error) { return eventlog.Room{}, nil }
	}
	if options.Full == nil {
		k.options.Full = func() bool { return false }
	}
	if options.Held == nil {
		k.options.Held = func(context.Context) (bool, error) { return false, nil }
	}
	if len(options.Retention.SealerKeys) > 0 {
		k.status.LastSeal = time.Now()
	}
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { k.run(ctx) })
	k.stop = func() {
		cancel()
		wg.Wait()
	}
	return k
}

// Commit takes what State.TakeChanges returned at a position, once that position is
// acknowledged. Calls come in the log's order. It does no I/O and never waits for any.
func (k *Keeper) Commit(at eventlog.Position, changes []projector.Entry) {
	k.mu.Lock()
	defer k.mu.Unlock()
	p := &k.pending
	p.at = at
	if p.dropped || len(p.changes)+len(changes) > maxPending {
		*p = pending{at: at, dropped: true}
		return
	}
	if p.changes == nil {
		p.changes = make(map[string][]byte, len(changes))
	}
	for _, change := range changes {
		p.changes[string(change.Key)] = change.Value
	}
}

// SetLeading says whether this process is the writer. Only the writer takes snapshots and removes frames.
func (k *Keeper) SetLeading(leading bool) { k.leading.Store(leading) }

// Checkpoints delivers a body for the writer to log after each snapshot.
// Retention relies on a snapshot only when it finds that Checkpoint in the log.
func (k *Keeper) Checkpoints() <-chan *eventlog.Checkpoint { return k.checkpoints }

// Status returns at once.
func (k *Keeper) Status() Status {
	k.mu.Lock()
	defer k.mu.Unlock()
	status := k.status
	status.Lag = k.pending.at.Seq - min(k.saved, k.pending.at.Seq)
	return status
}

// Close commits what waits and closes bbolt. A failure is logged and loses nothing, since the log has it all.
func (k *Keeper) Close() {
	k.stop()
	k.working.Lock()
	defer k.working.Unlock()
	k.flush()
	k.closeCache()
}

func (k *Keeper) run(ctx context.Context) {
	ticker := time.NewTicker(cmp.Or(k.options.Interval, defaultInterval))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			k.working.Lock()
			k.round(ctx, now)
			k.working.Unlock()
		}
	}
}
