package recorder

import (
	"context"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

const (
	firstRetry    = 100 * time.Millisecond
	slowestRetry  = 3 * time.Second
	absenceRetry  = time.Minute
	neededRetry   = 3 * time.Second
	shortestWatch = 5 * time.Minute
)

// errRelist says that the watch cannot go on from the mirror's version.
var errRelist = errors.New("the kind must be listed again")

// follow lists and watches one kind. It stands in for client-go's reflector,
// which holds a whole list untrimmed, hides a lost connection, and after an etcd
// restore waits in silence for a version that lies in the future.
func (r *Recorder) follow(ctx context.Context, m *mirror) {
	var retry backoff
	open := m.watch
	resumable := false // a watch can go on from the mirror's version, with no list
	for ctx.Err() == nil {
		began := time.Now()
		err := r.catchUp(ctx, m, resumable)
		from := m.version
		if err == nil {
			resumable = true
			err = r.watchOnce(ctx, m, open)
		}
		if errors.Is(err, errRelist) {
			resumable = false
			err = nil
		}
		// A busy API server ends the watches that fall behind, so one that brought news is no sign of a fault.
		broughtNews := err == nil && resumable && m.version != from
		lasted := time.Since(began)
		if lasted >= shortestWatch {
			open = m.watch
		} else if broughtNews {
			open = m.watchAside
		}
		if broughtNews || err == nil && lasted > slowestRetry {
			retry = backoff{}
		}
		r.reportAndWait(ctx, m, err, &retry)
		if m.absent || m.optionalAndForbidden(err) {
			resumable = false
		}
	}
}

// catchUp makes the mirror a version from which a watch can start.
func (r *Recorder) catchUp(ctx context.Context, m *mirror, resumable bool) error {
	if resumable {
		if current, err := m.current(ctx); err != nil || current >= m.version {
			return err
		}
	}
	return r.read(ctx, m)
}

// watchOnce returns nil when the server ends the watch.
func (r *Recorder) watchOnce(ctx context.Context, m *mirror, open watchFunc) error {
	timeout := wait.Jitter(shortestWatch, 1)
	// The deadline ends a watch whose connection died unnoticed.
	ctx, cancel := context.WithTimeout(ctx, timeout+time.Minute)
	defer cancel()
	watcher, err := open(ctx, metav1.ListOptions{
		ResourceVersion: strconv.FormatUint(m.version, 10), AllowWatchBookmarks: true, TimeoutSeconds: new(int64(timeout.Seconds())),
	})
	if err != nil {
		return watchFailure(m, err)
	}
	defer watcher.Stop()
	r.report(m, nil)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-m.relist:
			return errRelist
		case event, more := <-watcher.ResultChan():
			if !more {
				return nil
			}
			if err := r.handleEvent(m, event); err != nil {
				return err
			}
		}
	}
}

func (r *Recorder) handleEvent(m *mirror, event watch.Event) error {
	if event.Type == watch.Error {
		return watchFailure(m, apierrors.FromObject(event.Object))
	}
	object, err := asObject(event.Object)
	if err != nil {
		return err
	}
	if event.Type == watch.Bookmark {
		version, err := trim.ParseVersion(object.GetResourceVersion())
		r.advance(m, version)
		return err
	}
	e, err := r.entryOf(object, event.Type == watch.Deleted)
	switch {
	case err != nil:
		return err
	case e.Version != 0 && e.Version <= m.version:
		return errRelist
	}
	r.apply(m, e)
	return nil
}

func watchFailure(m *mirror, err error) error {
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge) {
		return errRelist
	}
	return m.failure("watching", err)
}

// optionalAndForbidden reports whether err is a refusal that scheduling can live with.
func (m *mirror) optionalAndForbidden(err error) bool {
	return m.kind.Optional() && apierrors.IsForbidden(err)
}

// holdsUpStart reports whether a kind of group has never been listed although the pods have, as when its CRD's
// conversion webhook is down. Other pods must not wait for that.
func (r *Recorder) holdsUpStart(m *mirror) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	pods := r.mirrorOf(eventlog.KindPod)
	return m.kind.IsGroup() && (!m.ready || m.absent) && pods.ready && pods.trouble == nil
}

// backoff spaces attempts out. The first retry is immediate.
type backoff struct{ delay time.Duration }

func (b *backoff) next() time.Duration {
	delay := b.delay
	b.delay = min(max(2*delay, firstRetry), slowestRetry)
	return wait.Jitter(delay, 0.25)
}

// reportAndWait tells how an attempt ended, and waits until the next is due.
func (r *Recorder) reportAndWait(ctx context.Context, m *mirror, err error, retry *backoff) {
	delay := retry.next()
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, errAbsent), err != nil && retry.delay == slowestRetry && r.holdsUpStart(m):
		r.noteAbsence(m, err)
		r.report(m, nil)
		delay = absenceRetry
		if m.needed.Load() {
			delay = neededRetry
		}
	case m.optionalAndForbidden(err):
		r.noteRefusal(m, "this kind may not be watched, so it is listed once a minute", err)
		r.report(m, nil)
		delay = absenceRetry
	case err != nil:
		r.report(m, err)
	}
	var rediscover <-chan struct{}
	if m.absent {
		rediscover = m.relist
	}
	select {
	case <-ctx.Done():
	case <-rediscover:
	case <-time.After(delay):
	}
}
