package store

import (
	"bytes"
	"context"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// commitFill suits pods, whose names mostly arrive in runs.
const commitFill = 0.8

// flush commits the pending changes, and returns their position. If it cannot, it leaves no cache.
func (k *Keeper) flush() eventlog.Position {
	k.mu.Lock()
	p := k.pending
	k.pending = pending{at: p.at}
	k.mu.Unlock()

	if p.dropped {
		k.closeCache()
	}
	if k.cache == nil || p.at == k.cache.meta.at {
		return p.at
	}
	changes := make([]projector.Entry, 0, len(p.changes))
	for key, value := range p.changes {
		changes = append(changes, projector.Entry{Key: []byte(key), Value: value})
	}
	slices.SortFunc(changes, func(a, b projector.Entry) int { return bytes.Compare(a.Key, b.Key) })
	if err := k.cache.commit(p.at, changes, commitFill); err != nil {
		k.discardCache(err)
		return p.at
	}
	k.setSaved(p.at)
	return p.at
}

func (k *Keeper) setSaved(at eventlog.Position) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.saved = at.Seq
}

func (k *Keeper) closeCache() {
	if k.cache != nil {
		k.cache.close()
		k.cache = nil
	}
}

func (k *Keeper) discardCache(cause error) {
	k.failed("the state cache is set aside, and will be rebuilt from the log", cause)
	k.closeCache()
	k.file.setAside()
}

func (k *Keeper) failed(what string, err error) {
	k.logger.Warn(what, "err", err.Error())
	k.mu.Lock()
	defer k.mu.Unlock()
	k.status.Failures++
}

// recache writes the cache anew at a position. The changes that arrive meanwhile go on from there.
func (k *Keeper) recache(ctx context.Context, at eventlog.Position) error {
	bounds, err := k.log.Bounds(ctx)
	if err != nil {
		return err
	}
	state, err := StateAt(ctx, k.log, at.Seq)
	if err != nil {
		return err
	}
	if k.cache, err = k.file.rebuild(state, at, bounds.Generation); err == nil {
		k.setSaved(at)
	}
	return err
}
