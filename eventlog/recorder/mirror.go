package recorder

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

// mirror is one kind as it was at one version. One goroutine changes it, under
// the Recorder's lock; that goroutine alone may read it without the lock.
// The exception is ready, which Rediscover clears.
type mirror struct {
	*endpoint
	skipped bool
	relist  chan struct{} // asks for a consistent read
	needed  atomic.Bool   // see Options.Needed

	entries map[eventlog.Key]*entry
	version uint64 // goes back only by a consistent read
	ready   bool
	absent  bool
	// reads counts the consistent reads begun, and basis is the one that the content descends from.
	reads, basis uint64
	trouble      error
	refusal      string // what was last said about a missing right to an optional kind
}

// entry is one object in a mirror. It never changes once it is there.
type entry struct {
	trim.Record
	whole  eventlog.Object
	recent []trim.RecentManager
}

func (r *Recorder) entryOf(object eventlog.Object, deleted bool) (*entry, error) {
	record, err := r.trimmer.Record(object)
	if err != nil {
		return nil, err
	}
	e := &entry{Record: record, recent: trim.RecentManagers(object)}
	e.Deleted = deleted
	if pod, isPod := object.(*corev1.Pod); isPod && record.Unbound {
		if group := eventlog.GroupOf(pod); !group.IsZero() {
			r.need(group.Kind)
		}
	}
	if r.options.KeepWhole && (e.Kind == eventlog.KindPod || e.Kind == eventlog.KindNode) {
		e.whole = object
	}
	return e, nil
}

func (r *Recorder) lookup(m *mirror, key eventlog.Key) *entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return m.entries[key]
}

// read replaces the mirror with a consistent read. It trims page by page.
func (r *Recorder) read(ctx context.Context, m *mirror) error {
	r.mu.Lock()
	m.reads++
	select {
	case <-m.relist:
	default:
	}
	r.mu.Unlock()

	entries := make(map[eventlog.Key]*entry, len(m.entries))
	version, err := m.each(ctx, func(object eventlog.Object) error {
		e, err := r.entryOf(object, false)
		if err == nil {
			entries[e.Key] = reuse(m.entries[e.Key], e)
		}
		return err
	})
	if err == nil {
		r.replace(m, entries, version, m.reads)
	}
	return err
}

// reuse keeps the old bytes if they are the same, since the writer's state shares them.
func reuse(old, fresh *entry) *entry {
	if old != nil && string(old.Object) == string(fresh.Object) {
		fresh.Object = old.Object
	}
	return fresh
}

func (r *Recorder) replace(m *mirror, entries map[eventlog.Key]*entry, version, basis uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m.entries = entries
	m.version = version
	m.basis = basis
	m.ready = true
	m.absent = false
	r.feed.replaced(m)
}

// noteAbsence empties the mirror of a kind that is not served, or is optional and may not be listed.
func (r *Recorder) noteAbsence(m *mirror, err error) {
	switch forbidden := apierrors.IsForbidden(err); {
	case forbidden && m.kind == eventlog.KindDeviceTaintRule:
		r.noteRefusal(m, "this kind may not be listed, so it is not recorded, and devices that a rule taints may be allocated", err)
	case forbidden && m.kind.IsGroup():
		r.noteRefusal(m, "this kind may not be listed, so the pods that name such a group wait", err)
	case forbidden:
		r.noteRefusal(m, "this kind may not be listed, so it is not recorded; scheduling does not need it", err)
	case !errors.Is(err, errAbsent):
		r.noteRefusal(m, "listing this kind keeps failing, so the pods that name such a group wait: "+err.Error(), err)
	case !m.absent:
		level := slog.LevelInfo
		if m.kind.Optional() {
			level = slog.LevelDebug // most clusters lack some of these
		}
		r.options.Logger.Log(context.Background(), level, "the API server does not serve this kind, so it is skipped", "kind", m.kind.String())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !m.absent || !m.ready {
		m.entries = nil
		m.ready = true
		m.absent = true
		r.feed.replaced(m)
	}
}

// noteRefusal warns once, since the right may be withheld on purpose.
func (r *Recorder) noteRefusal(m *mirror, message string, err error) {
	if m.refusal == message {
		return
	}
	m.refusal = message
	r.options.Logger.Warn(message, "kind", m.kind.String(), "hint", errors.FlattenHints(err))
}

// apply takes one delta, unless the mirror is past it.
func (r *Recorder) apply(m *mirror, e *entry) {
	if e.Version != 0 && e.Version <= m.version {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if old := m.entries[e.Key]; old != nil {
		e.Manager = trim.LastManager(e.recent, old.recent)
	}
	if e.Deleted {
		delete(m.entries, e.Key)
	} else {
		m.entries[e.Key] = reuse(m.entries[e.Key], e)
	}
	m.version = max(m.version, e.Version)
	r.feed.changed(m, e)
}

// advance notes that nothing changed up to a version.
func (r *Recorder) advance(m *mirror, version uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m.version = max(m.version, version)
}
