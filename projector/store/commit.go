package store

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

const (
	// commitFill suits pods, whose names mostly arrive in runs.
	commitFill = 0.8
	// maxTransaction bounds the bytes of one transaction, of which bbolt holds several copies until it ends.
	maxTransaction = 4 << 20
)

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
	p.changes = nil // lets each value be freed once it is committed
	slices.SortFunc(changes, func(a, b projector.Entry) int { return bytes.Compare(a.Key, b.Key) })
	if err := k.cache.commitInParts(p.at, changes); err != nil {
		k.discardCache(err)
		return p.at
	}
	k.setSaved(p.at)
	return p.at
}

// commitInParts uses up the changes. All but the last transaction leave the cache without a position, so that a start
// after a crash between two of them does not use it.
func (c *cache) commitInParts(at eventlog.Position, changes []projector.Entry) error {
	first, size := 0, 0
	for i := range changes {
		if size >= maxTransaction {
			if err := c.commit(eventlog.Position{}, changes[first:i], commitFill); err != nil {
				return err
			}
			clear(changes[first:i])
			first = i
			size = 0
		}
		size += len(changes[i].Key) + len(changes[i].Value)
	}
	return c.commit(at, changes[first:], commitFill)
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
	k.closeCache()
	if outOfRoom(cause) {
		k.failed("the state cache is deleted for lack of room, and will be rebuilt from the log", cause)
		k.file.remove()
		return
	}
	k.failed("the state cache is set aside, and will be rebuilt from the log", cause)
	k.file.setAside()
}

func (k *Keeper) failed(what string, err error) {
	k.logger.Warn(what, "err", err.Error())
	k.mu.Lock()
	defer k.mu.Unlock()
	k.status.Failures++
}

// ackedState is the acknowledged state that a round of upkeep works from.
type ackedState struct {
	at eventlog.Position
	// scan is as cache.scan. It is nil if there is no state to be had.
	scan func(use func(iter.Seq[projector.Entry]) error) error
}

// acknowledged returns the cache's state, and first writes the cache anew if there is none. The changes that arrive
// meanwhile go on from there. If only the writing fails, the state that was folded for it comes with the error.
func (k *Keeper) acknowledged(ctx context.Context, at eventlog.Position) (ackedState, error) {
	if k.cache != nil {
		return ackedState{at: k.cache.meta.at, scan: k.cache.scan}, nil
	}
	bounds, err := k.log.Bounds(ctx)
	if err != nil {
		return ackedState{}, err
	}
	state, err := StateAt(ctx, k.log, at.Seq)
	if err != nil {
		return ackedState{}, err
	}
	k.cache, err = k.file.rebuild(state, at, bounds.Generation)
	if err == nil {
		k.setSaved(at)
	} else if outOfRoom(err) {
		k.file.remove()
	}
	return ackedState{at: at, scan: func(use func(iter.Seq[projector.Entry]) error) error { return use(state.Entries()) }}, err
}

// read calls use with the entries, and reports whether they were sound. If not, it discards the cache and empties v.
func (k *Keeper) read(acked *ackedState, use func(iter.Seq[projector.Entry]) error) bool {
	err := acked.scan(use)
	if err != nil {
		k.discardCache(err)
		*acked = ackedState{}
	}
	return err == nil
}
