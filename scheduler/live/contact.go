package live

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
)

// A watch on a quiet cluster looks like one on a frozen API server, so a replica asks the server for a sign of life.
// With these times, a page that shows the log learns of an outage within ten seconds.
const (
	probeEvery  = 2 * time.Second
	outageAfter = 6 * time.Second
	// checkOutageEvery wakes an idle writer.
	checkOutageEvery = time.Second
)

// contact knows when the API server last answered.
type contact struct {
	client rest.Interface // that of the watches, so that a probe takes their connection; nil for a fake clientset
	heard  atomic.Pointer[time.Time]
}

func newContact(client rest.Interface) *contact {
	c := &contact{client: client}
	c.heard.Store(new(time.Now()))
	return c
}

// run probes the API server until ctx ends.
func (c *contact) run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if c.probe(ctx) {
			c.heard.Store(new(time.Now()))
		}
	}, probeEvery)
}

// probe asks for /livez, which every user may read, which a busy server does not queue, and which fails without etcd.
func (c *contact) probe(ctx context.Context) (answered bool) {
	if c.client == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, outageAfter)
	defer cancel()
	err := c.client.Get().AbsPath("/livez").Throttle(nil).MaxRetries(0).Do(ctx).Error()
	// A proxy or a stricter role may withhold the path, and that is an answer too.
	return err == nil || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsTooManyRequests(err)
}

// outage returns the time of the last answer, and whether that is so long ago as to be an outage.
func (c *contact) outage() (since time.Time, ongoing bool) {
	since = *c.heard.Load()
	return since, time.Since(since) >= outageAfter
}

// logOutage logs when an outage begins and when it ends. Until Synced, the log shows a gap in any case.
func (t *term) logOutage() {
	since, ongoing := t.contact.outage()
	_, logged := t.state.Outage()
	if ongoing == logged || !t.state.Synced() {
		return
	}
	if ongoing {
		t.outageSince = time.UnixMicro(since.UnixMicro()).UTC()
		if t.outageSince.Before(t.syncedTime) {
			t.outageSince = t.syncedTime
		}
		t.logger.Warn("the API server does not answer, so nothing is being recorded", "since", t.outageSince)
	} else {
		t.logger.Info("the API server answers again")
	}
	t.writer.Outage(&eventlog.Outage{Since: t.outageSince, Over: !ongoing})
}

// answerLiveness lets the log's readers ask how this replica is.
func (r *replica) answerLiveness() error {
	err := r.log.AnswerLiveness(func() stream.Liveness {
		t := r.term.Load()
		answer := stream.Liveness{Writing: t != nil, Synced: t != nil && t.synced.Load(), LogDown: r.log.Ready() != nil}
		since, ongoing := r.contact.outage()
		if ongoing {
			answer.CutOff = time.Since(since)
		}
		return answer
	})
	return errors.Wrap(err, "answering the log's readers")
}
