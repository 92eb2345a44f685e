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

// tap fills a mirror from an informer that belongs to the embedding program.
type tap struct {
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

// share follows one kind through the shared informer, or on its own if that cannot be trusted.
func (r *Recorder) share(ctx context.Context, m *mirror) {
	// An informer for a kind that cannot be listed would never sync, and would hold up its factory's other users.
	for pace := (pacer{}); ; {
		_, err := m.current(ctx)
		if err == nil {
			break
		}
		if r.rest(ctx, m, err, &pace); ctx.Err() != nil {
			return
		}
	}
	if err := r.tapInformer(ctx, m); err != nil && ctx.Err() == nil {
		r.options.Logger.Warn("watching this kind without the shared informer", "kind", m.kind.String(), "error", err.Error())
		r.follow(ctx, m)
	}
}

func (r *Recorder) tapInformer(ctx context.Context, m *mirror) error {
	generic, err := r.options.Informers.ForResource(m.kind.Resource())
	if err != nil {
		return errors.Wrap(err, "getting the informer")
	}
	informer, notifications := generic.Informer(), make(chan notification)
	tapping, stop := context.WithCancel(ctx)
	defer stop()
	send := func(item any, deleted bool) {
		select {
		case notifications <- notification{item, deleted}:
		case <-tapping.Done():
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
	t := &tap{Recorder: r, mirror: m, store: informer.GetStore()}
	err = t.run(ctx, informer.HasSyncedChecker().Done(), notifications)
	stop()
	return errors.CombineErrors(err, informer.RemoveEventHandler(registration))
}

func (t *tap) run(ctx context.Context, synced <-chan struct{}, notifications <-chan notification) error {
	check := time.NewTicker(checkEvery)
	defer check.Stop()
	var deltas <-chan notification
	for {
		var err error
		select {
		case <-ctx.Done():
			return nil
		case <-synced:
			synced, deltas = nil, notifications
			err = t.copyStore(ctx)
		case delta := <-deltas:
			err = t.take(ctx, delta)
		case <-t.mirror.relist:
			t.mustRead(ctx)
		case <-check.C:
			err = t.check(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (t *tap) check(ctx context.Context) error {
	current, err := t.mirror.current(ctx)
	switch {
	case errors.Is(err, errAbsent):
		return err
	case err == nil && current < t.seen:
		return errInformerAhead
	case ctx.Err() == nil:
		t.report(t.mirror, err)
	}
	return nil
}

func (t *tap) mustRead(ctx context.Context) {
	for pace := (pacer{}); ctx.Err() == nil; {
		err := t.read(ctx, t.mirror)
		if err == nil {
			t.report(t.mirror, nil)
			return
		}
		t.rest(ctx, t.mirror, err, &pace)
	}
}

// take applies a delta that comes in order. Any other is an echo, or is part of
// the informer's own relist, whose notifications have no order and no end mark.
func (t *tap) take(ctx context.Context, delta notification) error {
	tombstone, missed := delta.item.(cache.DeletedFinalStateUnknown)
	if missed {
		delta.item = tombstone.Obj
	}
	object, err := asObject(delta.item)
	if err != nil {
		return err
	}
	e, err := t.entryOf(object, delta.deleted)
	switch {
	case err != nil:
		return err
	case !missed && (e.Version == 0 || e.Version > t.seen):
		t.seen = max(t.seen, e.Version)
		t.apply(t.mirror, e)
	case t.diverged(e):
		return t.copyStore(ctx)
	}
	return nil
}

// diverged reports whether the mirror differs from the store in a way that no notification to come will mend.
func (t *tap) diverged(e *entry) bool {
	held := t.mirror.entries[e.Key]
	item, exists, _ := t.store.GetByKey(e.String())
	stored, ok := item.(eventlog.Object)
	if !exists || !ok {
		return e.Deleted && held != nil
	}
	version, err := trim.ParseVersion(stored.GetResourceVersion())
	return err != nil || version <= t.seen && (held == nil || held.Version != version || held.UID != stored.GetUID())
}

// copyStore replaces the mirror with the informer's content, or with a consistent read if that content is older.
func (t *tap) copyStore(ctx context.Context) error {
	// The store may move on between these two calls; its items then say how far.
	version, err := trim.ParseVersion(t.store.LastStoreSyncResourceVersion())
	if err != nil {
		return err
	}
	items := t.store.List()
	entries := make(map[eventlog.Key]*entry, len(items))
	for _, item := range items {
		object, err := asObject(item)
		if err != nil {
			return err
		}
		e, err := t.entryOf(object, false)
		if err != nil {
			return err
		}
		entries[e.Key], version = reuse(t.mirror.entries[e.Key], e), max(version, e.Version)
	}
	if t.seen = version; version < t.mirror.version {
		t.mustRead(ctx)
		return nil
	}
	t.replace(t.mirror, entries, version, t.mirror.basis)
	t.report(t.mirror, nil)
	return nil
}
