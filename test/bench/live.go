package main

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

const (
	trickleInterval = time.Second / 20
	eventsQuiet     = 2 * time.Second
)

// measureLive runs one side on a fresh cluster. A result counts only if no node is overcommitted and Berth's log verifies.
func (b bench) measureLive(ctx context.Context, side string) (_ figures, err error) {
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer os.RemoveAll(dir)
	plane, err := b.freshCluster(ctx, filepath.Join(dir, "etcd"))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, plane.Stop()) }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	r := &liveRun{workload: b.workload, side: side, figures: figures{}}
	if r.client, err = protobufClient(plane); err != nil {
		return nil, err
	}
	if err := waitForCaches(ctx, r.client); err != nil {
		return nil, err
	}
	if r.answers, err = watchAnswers(ctx, r.client, b.overfull); err != nil {
		return nil, err
	}
	launched := time.Now()
	if r.scheduler, err = b.startSide(side, plane.Kubeconfig, dir); err != nil {
		return nil, err
	}
	if err = r.measureBacklog(ctx, launched); err == nil {
		err = r.measureLatency(ctx)
	}
	if err = errors.Join(err, r.scheduler.Stop()); err == nil && (side != nullBinder || b.victims > 0) {
		err = cluster.CheckCapacity(ctx, r.client, nil)
	}
	if err == nil && side == berth {
		_, err = process.Output(ctx, b.programs[berth], "verify", "--from", r.scheduler.dataDir)
	}
	return r.figures, err
}

// waitForCaches keeps the API server's own start-up out of the figures: a watch is refused until its cache is full.
func waitForCaches(ctx context.Context, client kubernetes.Interface) error {
	return cluster.Poll(ctx, func() error {
		options := metav1.ListOptions{ResourceVersion: "0", FieldSelector: "metadata.name=none"}
		_, pods := client.CoreV1().Pods("").List(ctx, options)
		_, nodes := client.CoreV1().Nodes().List(ctx, options)
		return errors.Join(pods, nodes)
	})
}

type liveRun struct {
	workload
	side      string
	client    kubernetes.Interface
	answers   *answers
	scheduler scheduler
	figures   figures
}

// measureBacklog takes the rate from the scheduler's launch to the last answer, and the cost from then to its last Event.
func (r *liveRun) measureBacklog(ctx context.Context, launched time.Time) error {
	times, bound, err := r.answers.wait(ctx, r.backlog, r.scheduler)
	if err != nil {
		return err
	}
	first, last := r.answers.started(), slices.MaxFunc(times, time.Time.Compare)
	r.figures[startupSeconds] = first.Sub(launched).Seconds()
	r.figures[podsPerSecond] = float64(len(times)) / last.Sub(launched).Seconds()
	r.figures[podsBound] = float64(bound)
	if r.side != nullBinder {
		if r.figures[eventsWritten], err = r.waitForEvents(ctx); err != nil {
			return err
		}
	}
	cpu, err1 := r.scheduler.CPUTime()
	rss, err2 := r.scheduler.PeakRSS()
	r.figures[cpuSeconds], r.figures[peakMiB] = cpu.Seconds(), float64(rss)/(1<<20)
	if r.side == kubeScheduler {
		r.figures[decisionsPerSecond], err = r.scheduler.decisionRate(ctx)
	}
	return errors.Join(err, err1, err2)
}

// waitForEvents waits until Events have stopped coming, since a scheduler may drop some, and counts them.
func (r *liveRun) waitForEvents(ctx context.Context) (float64, error) {
	for previous := int64(-1); ; {
		list, err := r.client.CoreV1().Events("").List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return 0, errors.Wrap(err, "counting Events")
		}
		count := int64(len(list.Items))
		if list.RemainingItemCount != nil {
			count += *list.RemainingItemCount
		}
		if count == previous {
			return float64(count), nil
		}
		previous = count
		time.Sleep(eventsQuiet)
	}
}

// measureLatency times each pod from just before its creation is requested until a watch shows its binding.
func (r *liveRun) measureLatency(ctx context.Context) error {
	if len(r.trickle) == 0 {
		return nil
	}
	ticker := time.NewTicker(trickleInterval)
	defer ticker.Stop()
	var created []time.Time
	for _, pod := range r.trickle {
		<-ticker.C
		created = append(created, time.Now())
		if _, err := r.client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
			return errors.WithStack(err)
		}
	}
	times, bound, err := r.answers.wait(ctx, r.trickle, r.scheduler)
	if err != nil {
		return err
	}
	if bound < len(times) {
		return errors.Newf("only %d of the %d pods that measure latency fitted", bound, len(times))
	}
	var latencies []float64
	for i, at := range times {
		latencies = append(latencies, at.Sub(created[i]).Seconds()*1000)
	}
	slices.Sort(latencies)
	rank := func(share float64) float64 { return latencies[int(math.Ceil(share*float64(len(latencies))))-1] }
	r.figures[p50Millis], r.figures[p99Millis] = rank(0.5), rank(0.99)
	return nil
}
