package recorder

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

// checkEvery is how often the server is asked directly, since a shared informer's errors belong to its owner.
const checkEvery = 15 * time.Second

var errInformerAhead = errors.New("the shared informer is ahead of the API server, as after an etcd restore")

// informerReader fills a mirror from an informer that belongs to the embedding program.
type informerReader struct {
	*Recorder
	mirror *mirror
	store  cache.Store
	// seen is how far the informer has come. The mirror is further on after a consistent read.
	seen uint64
}

type notification struct {
	item    any
	deleted bool
}

// followInformer follows one kind through the shared informer, or on its own if that cannot be trusted.
func (r *Recorder) followInformer(ctx context.Context, m *mirror) {
	// An informer for a kind that cannot be listed would never sync, and would hold up its factory's other users.
	var retry backoff
	for {
		_, err := m.current(ctx)
		if err == nil {
			break
		}
		r.reportAndWait(ctx, m, err, &retry)
		if ctx.Err() != nil {
			return
		}
	}
	if err := r.readInformer(ctx, m); err != nil && ctx.Err() == nil {
		r.options.Logger.Warn("watching this kind without the shared informer", "kind", m.kind.String(), "error", err.Error())
		r.follow(ctx, m)
	}
}

func (r *Recorder) readInformer(ctx context.Context, m *mirror) error {
	generic, err := r.options.Informers.ForResource(m.kind.Resource())
	if err != nil {
		return errors.Wrap(err, "getting the informer")
	}
	informer := generic.Informer()
	notifications := make(chan notification)
	reading, stop := context.WithCancel(ctx)
	defer stop()
	send := func(item any, deleted bool) {
		select {
		case notifications <- notification{item: item, deleted: deleted}:
		case <-reading.Done():
		}
	}
	registration, err := informer.AddEventHandlerWithResyncPeriod(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(item any, initial bool) {
			if !initial {
				send(item, false)
			}
		},
		UpdateFunc: func(_, item any) { send(item, false) },
		DeleteFunc: func(item any) { send(item, true) },
	}, 0)
	if err != nil {
		return errors.Wrap(err, "adding an event handler")
	}
	r.options.Informers.Start(ctx.Done())
	reader := &informerReader{Recorder: r, mirror: m, store: informer.GetStore()}
	err = reader.run(ctx, informer.HasSyncedChecker().Done(), notifications)
	stop()
	return errors.CombineErrors(err, informer.RemoveEventHandler(registration))
}

func (r *informerReader) run(ctx context.Context, synced <-chan struct{}, notifications <-chan notification) error {
	check := time.NewTicker(checkEvery)
	defer check.Stop()
	var deltas <-chan notification
	for {
		var err error
		select {
		case <-ctx.Done():
			return nil
		case <-synced:
			synced = nil
			deltas = notifications
			err = r.copyStore(ctx)
		case delta := <-deltas:
			err = r.handleEvent(ctx, delta)
		case <-r.mirror.relist:
			r.readUntilDone(ctx)
		case <-check.C:
			err = r.check(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (r *informerReader) check(ctx context.Context) error {
	current, err := r.mirror.current(ctx)
	switch {
	case errors.Is(err, errAbsent):
		return err
	case err == nil && current < r.seen:
		return errInformerAhead
	case ctx.Err() == nil:
		r.report(r.mirror, err)
	}
	return nil
}

func (r *informerReader) readUntilDone(ctx context.Context) {
	var retry backoff
	for ctx.Err() == nil {
		err := r.read(ctx, r.mirror)
		if err == nil {
			r.report(r.mirror, nil)
			return
		}
		r.reportAndWait(ctx, r.mirror, err, &retry)
	}
}

// handleEvent applies a delta that comes in order. Any other is an echo, or is part of
// the informer's own relist, whose notifications have no order and no end mark.
func (r *informerReader) handleEvent(ctx context.Context, delta notification) error {
	tombstone, missed := delta.item.(cache.DeletedFinalStateUnknown)
	if missed {
		delta.item = tombstone.Obj
	}
	object, err := asObject(delta.item)
	if err != nil {
		return err
	}
	e, err := r.entryOf(object, delta.deleted)
	switch {
	case err != nil:
		return err
	case !missed && (e.Version == 0 || e.Version > r.seen):
		r.seen = max(r.seen, e.Version)
		r.apply(r.mirror, e)
	case r.diverged(e):
		return r.copyStore(ctx)
	}
	return nil
}

// diverged reports whether the mirror differs from the store in a way that no notification to come will mend.
func (r *informerReader) diverged(e *entry) bool {
	mirrored := r.mirror.entries[e.Key]
	item, exists, _ := r.store.GetByKey(e.String())
	stored, ok := item.(eventlog.Object)
	if !exists || !ok {
		return e.Deleted && mirrored != nil
	}
	version, err := trim.ParseVersion(stored.GetResourceVersion())
	return err != nil || version <= r.seen && (mirrored == nil || mirrored.Version != version || mirrored.UID != stored.GetUID())
}

// copyStore replaces the mirror with the informer's content, or with a consistent read if that content is older.
func (r *informerReader) copyStore(ctx context.Context) error {
	// The store may move on between these two calls; its items then say how far.
	version, err := trim.ParseVersion(r.store.LastStoreSyncResourceVersion())
	if err != nil {
		return err
	}
	items := r.store.List()
	entries := make(map[eventlog.Key]*entry, len(items))
	for _, item := range items {
		object, err := asObject(item)
		if err != nil {
			return err
		}
		e, err := r.entryOf(object, false)
		if err != nil {
			return err
		}
		entries[e.Key] = reuse(r.mirror.entries[e.Key], e)
		version = max(version, e.Version)
	}
	r.seen = version
	if version < r.mirror.version {
		r.readUntilDone(ctx)
		return nil
	}
	r.replace(r.mirror, entries, version, r.mirror.basis)
	r.report(r.mirror, nil)
	return nil
}
