package store

import (
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Load returns the state at the log's end: from bbolt, else from the newest snapshot, else from the
// start, and then the tail. It waits while the log is down. A writer that was fenced calls it again,
// after its last Commit.
func (k *Keeper) Load(ctx context.Context) (*Follower, error) {
	f := &Follower{keeper: k}
	if err := f.CatchUp(ctx); err != nil {
		return nil, err
	}
	return f, nil
}

// load returns the stored state from which the fewest frames remain to fold, and makes it the cache's.
func (k *Keeper) load(ctx context.Context) (*projector.State, eventlog.Position, error) {
	k.working.Lock()
	defer k.working.Unlock()
	k.flush()
	k.closeCache()
	k.upkeep = upkeep{warned: map[string]time.Time{}}

	c, err := readCatalog(ctx, k.log)
	if err != nil {
		return nil, eventlog.Position{}, err
	}
	state, at, err := k.loadCache(ctx, c)
	if err == nil && state == nil {
		state, at, err = k.loadSnapshot(ctx, c)
	}
	if err != nil {
		return nil, eventlog.Position{}, err
	}
	k.upkeep.loaded = true
	k.mu.Lock()
	defer k.mu.Unlock()
	k.pending = pending{at: at}
	k.saved = at.Seq
	state.TrackChanges()
	return state, at, nil
}

// loadCache returns no state if the cache is of no use.
func (k *Keeper) loadCache(ctx context.Context, c catalog) (*projector.State, eventlog.Position, error) {
	cache, state, err := k.file.load()
	if errors.HasType(err, &eventlog.NewerFormat{}) {
		return nil, eventlog.Position{}, errors.WithHintf(err, "%s is only a cache: remove it, and it is rebuilt from the log.", k.file)
	}
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			k.discardCache(err)
		}
		return nil, eventlog.Position{}, nil
	}
	usable, err := k.usable(ctx, c, cache.meta)
	if !usable || err != nil {
		cache.close()
		return nil, eventlog.Position{}, err
	}
	k.cache = cache
	return state, cache.meta.at, nil
}

// usable reports whether to go on from the cache. One that is stale, or far behind the newest snapshot, is just not
// used. One that has seen frames which the log lacks is evidence of a loss, so that gives an *eventlog.Damage.
func (k *Keeper) usable(ctx context.Context, c catalog, meta cacheMeta) (bool, error) {
	alarm := func(damage eventlog.Damage) error {
		damage.Cause += fmt.Sprintf(", which %s has folded", k.file)
		return errors.WithHint(&damage, "If that file belongs to another log, remove it.")
	}
	switch {
	case c.bounds.Generation != "" && meta.generation != c.bounds.Generation:
		return false, nil
	case meta.at.Frame > c.bounds.Last:
		cause := fmt.Sprintf("the log ends before frame %d", meta.at.Frame)
		return false, alarm(eventlog.Damage{Frame: c.bounds.Last + 1, Cause: cause, Reached: meta.at})
	case meta.at.Frame+1 < c.bounds.First:
		return false, nil
	}
	onChain, err := c.holds(ctx, meta.at)
	if err == nil && !onChain {
		damage := eventlog.Damage{Frame: meta.at.Frame, Cause: "it differs from the frame of that number"}
		if meta.at.Frame >= c.bounds.First {
			damage.Reached = meta.at
		}
		err = alarm(damage)
	}
	return c.newest().seq <= meta.at.Seq+defaultSnapshotEvery, err
}

func (k *Keeper) loadSnapshot(ctx context.Context, c catalog) (*projector.State, eventlog.Position, error) {
	state, at, err := Nearest(ctx, k.log, End)
	if err != nil {
		return nil, eventlog.Position{}, err
	}
	if !c.bounds.Empty() {
		k.logger.Info("rebuilding the state cache from the log", "after", at.Seq)
	}
	k.cache, err = k.file.rebuild(state, at, c.bounds.Generation)
	if err != nil {
		k.failed("the state cache cannot be written; going on without it", err)
	}
	return state, at, nil
}
