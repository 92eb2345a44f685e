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
	// scrapePatience is how long /metrics waits for the writer before it answers without its numbers.
	scrapePatience = 5 * time.Second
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

// roleReady passes a leader that decides, and a standby that could take over.
func (r *replica) roleReady() error {
	t, campaign := r.term.Load(), r.campaign.Load()
	switch {
	case t != nil && t.synced.Load(), t == nil && campaign != nil && campaign.Standing():
		return nil
	case t != nil:
		return errors.New("reconciling the log with the cluster")
	default:
		return errors.New("neither leading nor standing by yet")
	}
}

// visit runs read between two steps of the writer, unless the term or ctx ends first. read holds up every decision, so it only copies.
func (t *term) visit(ctx context.Context, read func()) {
	done := make(chan struct{})
	select {
	case t.visits <- func() { read(); close(done) }:
		<-done
	case <-t.over:
	case <-ctx.Done():
	}
}

func (r *replica) reading() (reading metrics.Reading) {
	reading.Ready = !slices.ContainsFunc(r.readyChecks(), func(check serve.Check) bool { return check.Run() != nil })
	if r.opened.Load() {
		reading.Storage = r.keeper.Status()
		reading.Damaged = r.log.Damage() != nil
	}
	t := r.term.Load()
	if reading.Leading = t != nil; t == nil {
		return reading
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapePatience)
	defer cancel()
	t.visit(ctx, func() {
		reading.Seq, reading.Pending = t.state.Seq(), t.writer.Core().Pending()
		reading.DevicesHeldTwice = t.writer.Core().DevicesHeldTwice()
		reading.SetAside = t.state.PodsSetAside()
		reading.HeldBack = t.writer.Limited()
		reading.Nodes, reading.Pods = t.state.Len(eventlog.KindNode), t.state.Len(eventlog.KindPod)
		reading.Pauses = t.state.Pauses()
		if open := t.state.OpenDecisions(); len(open) > 0 {
			reading.Open, reading.OldestOpen = len(open), time.Since(open[0].Time)
		}
	})
	return reading
}

// unfinishedPods is empty on a standby. The fold replaces a pod's Value and never changes it, so it may be read at leisure.
func (r *replica) unfinishedPods(ctx context.Context) (pods []*corev1.Pod) {
	t := r.term.Load()
	if t == nil {
		return nil
	}
	t.visit(ctx, func() {
		pods = make([]*corev1.Pod, 0, t.state.Len(eventlog.KindPod))
		for pod := range t.state.Pods() {
			if !pod.Finished() {
				pods = append(pods, pod.Value)
			}
		}
	})
	return pods
}
