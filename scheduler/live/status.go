package live

import (
	"context"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/live/internal/metrics"
	"github.com/berth-scheduler/berth/scheduler/live/internal/serve"
)

const (
	// stuckAfter is far longer than any sound Step. A writer that is stuck still renews the lease, so only a restart frees it.
	stuckAfter = 2 * time.Minute
	// scrapeTimeout is how long /metrics waits for the writer before it answers without its numbers.
	scrapeTimeout = 5 * time.Second
)

func (r *replica) storageHealth() error {
	if !r.opened.Load() {
		return nil
	}
	return r.log.Health()
}

func (r *replica) writerHealth() error {
	t := r.term.Load()
	if t == nil {
		return nil
	}
	if since := t.busySince.Load(); since != 0 && time.Since(time.Unix(0, since)) > stuckAfter {
		return errors.Newf("one step has taken more than %v", stuckAfter)
	}
	return nil
}

// readyChecks decide both /readyz and berth_ready.
func (r *replica) readyChecks() []serve.Check {
	return []serve.Check{{Name: "cluster", Run: r.recorder.Status}, {Name: "log", Run: r.logReady}, {Name: "role", Run: r.roleReady}}
}

func (r *replica) logReady() error {
	if !r.opened.Load() {
		return errors.Newf("waiting for %s", r.options.Storage)
	}
	return r.log.Ready()
}

// roleReady passes a leader that decides, a shadow that records, and a standby that could take over. With a log of
// its own, a replica that waits for the lease is always the shadow.
func (r *replica) roleReady() error {
	t := r.term.Load()
	campaign := r.campaign.Load()
	switch {
	case t != nil && t.synced.Load():
		return nil
	case t == nil && campaign != nil && campaign.StandingBy() && !r.embedded():
		return nil
	case t != nil:
		return errors.New("reconciling the log with the cluster")
	default:
		return errors.New("neither leading nor standing by yet")
	}
}

// inspect runs read on the writer's goroutine, between two steps, unless the term or ctx ends first. No pod is decided
// meanwhile, so read should only copy.
func (t *term) inspect(ctx context.Context, read func()) {
	done := make(chan struct{})
	inspection := func() {
		read()
		close(done)
	}
	select {
	case t.inspections <- inspection:
		<-done
	case <-t.over:
	case <-ctx.Done():
	}
}

// reading gathers what the gauges show, on each scrape.
func (r *replica) reading() (reading metrics.Reading) {
	reading.Ready = !slices.ContainsFunc(r.readyChecks(), func(check serve.Check) bool { return check.Run() != nil })
	reading.Kubernetes, reading.Server = r.releases.status()
	if r.opened.Load() {
		reading.Storage = r.keeper.Status()
		reading.Damaged = r.log.Damage() != nil
	}
	t := r.term.Load()
	if t == nil {
		return reading
	}
	reading.Shadow = t.mode == eventlog.ModeShadow
	if t.waiting() {
		return reading
	}
	reading.Leading = true
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	t.inspect(ctx, func() {
		reading.Seq = t.state.Seq()
		reading.Pending = t.writer.Core().Pending()
		reading.PendingGroups, reading.PendingMembers = t.writer.Core().PendingGroups()
		reading.BelowMinimum = t.writer.BelowMinimum()
		reading.DevicesHeldTwice = t.writer.Core().DevicesHeldTwice()
		reading.SetAside = t.state.PodsSetAside()
		reading.HeldBack = t.writer.Limited()
		reading.Nodes = t.state.Len(eventlog.KindNode)
		reading.Pods = t.state.Len(eventlog.KindPod)
		reading.Pauses = t.state.Pauses()
		if open := t.state.OpenDecisions(); len(open) > 0 {
			reading.Open = len(open)
			reading.OldestOpen = time.Since(open[0].Time)
		}
	})
	return reading
}

// unfinishedPods returns nothing on a standby. The fold replaces a pod's Value and never changes it, so the result may
// be read on any goroutine.
func (r *replica) unfinishedPods(ctx context.Context) (pods []*corev1.Pod) {
	t := r.term.Load()
	if t == nil || t.waiting() {
		return nil
	}
	t.inspect(ctx, func() {
		pods = make([]*corev1.Pod, 0, t.state.Len(eventlog.KindPod))
		for pod := range t.state.Pods() {
			if !pod.Finished() {
				pods = append(pods, pod.Value)
			}
		}
	})
	return pods
}
