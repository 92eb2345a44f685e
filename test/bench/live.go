package main

import (
	"context"
	"log"
	"math"
	"os"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

const (
	latePodInterval = time.Second / 20
	pollInterval    = 250 * time.Millisecond
	eventsQuiet     = 2 * time.Second
)

// Priority and fairness would ration a scheduler's requests by its name, and none is meant to be favoured.
var apiServerFlags = map[string]string{
	"enable-priority-and-fairness": "false", "max-requests-inflight": "0", "max-mutating-requests-inflight": "0",
}

// liveRun is one side on a cluster of its own.
type liveRun struct {
	bench
	side      string
	client    kubernetes.Interface
	answers   *answers
	scheduler sideProcess
	launched  time.Time
	figures   figures
}

// measureLive runs one side on a fresh cluster. A result counts only if no node is overcommitted and Berth's log verifies.
func (b bench) measureLive(ctx context.Context, side string) (_ figures, err error) {
	began := time.Now()
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer os.RemoveAll(dir)
	plane, err := cluster.Start(ctx, cluster.Options{APIServerFlags: apiServerFlags})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, plane.Stop()) }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	r := &liveRun{bench: b, side: side, figures: figures{}}
	if err := r.prepare(ctx, plane); err != nil {
		return nil, err
	}
	log.Printf("%s, %s: the cluster took %.0f s to set up", b.name, side, time.Since(began).Seconds())
	r.launched = time.Now()
	r.scheduler, err = b.startSide(side, plane.Kubeconfig, dir)
	if err != nil {
		return nil, err
	}
	measureErr := r.measure(ctx)
	if err := errors.Join(measureErr, r.scheduler.Stop()); err != nil {
		return nil, err
	}
	return r.figures, r.check(ctx)
}

func (r *liveRun) prepare(ctx context.Context, plane *cluster.ControlPlane) (err error) {
	// Protobuf costs the shared cores less than JSON would.
	config := rest.CopyConfig(plane.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	r.client, err = kubernetes.NewForConfig(config)
	if err != nil {
		return errors.WithStack(err)
	}
	if err := r.load(ctx, plane); err != nil {
		return err
	}
	r.answers, err = watchAnswers(ctx, r.client, r.overfull)
	return err
}

func (r *liveRun) check(ctx context.Context) error {
	// The null binder looks at no node, so only its evictions can be held to account.
	if r.side == nullBinder && r.victims == 0 {
		return nil
	}
	if err := cluster.CheckCapacity(ctx, r.client, nil); err != nil {
		return err
	}
	if r.side != berth {
		return nil
	}
	_, err := process.Output(ctx, r.programs.berth, "verify", "--from", r.scheduler.dataDir)
	return err
}

// measure takes the rate from the scheduler's launch to the last answer, and the cost from then to its last Event.
// A run that is stopped early gives only rates, since its cost cannot be compared with that of a whole one.
func (r *liveRun) measure(ctx context.Context) error {
	limit := time.Duration(math.MaxInt64)
	if r.side == kubeScheduler {
		limit = r.peerLimit
	}
	progress := r.answerCount
	if r.neverBound {
		progress = r.decisionCount
	}
	done, err := r.await(ctx, progress, r.Pods, limit)
	if err != nil {
		return err
	}
	if !r.neverBound {
		seen := r.answers.summary()
		r.figures[startupSeconds] = seen.firstChange.Sub(r.launched).Seconds()
		r.figures[podsPerSecond] = float64(seen.answered) / seen.lastAnswer.Sub(r.launched).Seconds()
		r.figures[podsBound] = float64(seen.bound)
	}
	if r.side == kubeScheduler {
		decisions, seconds, err := r.scheduler.decisions(ctx)
		if err != nil {
			return err
		}
		r.figures[decisionsPerSecond] = decisions / seconds
	}
	if done < r.Pods {
		r.figures[stoppedAfterPods] = float64(done)
		return nil
	}
	if r.neverBound {
		return nil
	}
	if err := r.measureCost(ctx); err != nil {
		return err
	}
	return r.measureLatency(ctx)
}

func (r *liveRun) answerCount(context.Context) int { return r.answers.summary().answered }

// decisionCount is zero until kube-scheduler serves its metrics.
func (r *liveRun) decisionCount(ctx context.Context) int {
	decisions, _, _ := r.scheduler.decisions(ctx)
	return int(decisions)
}

// await returns the progress once it reaches the goal, or once the limit has passed since it began.
// It gives up when the scheduler ends, or makes no progress for too long.
func (r *liveRun) await(ctx context.Context, progress func(context.Context) int, goal int, limit time.Duration) (int, error) {
	var began time.Time
	done := 0
	lastProgress := time.Now()
	for done < goal && (done == 0 || time.Since(began) < limit) {
		select {
		case <-ctx.Done():
			return 0, errors.WithStack(ctx.Err())
		case <-r.scheduler.Exited():
			return 0, errors.Newf("it ended with status %d:\n%s", r.scheduler.ExitCode(), r.scheduler.Tail(20))
		case <-time.After(pollInterval):
		}
		if done == 0 {
			began = time.Now()
		}
		latest := progress(ctx)
		if latest > done {
			done = latest
			lastProgress = time.Now()
		}
		if time.Since(lastProgress) > cluster.Patience {
			return 0, errors.Newf("only %d of %d pods got an answer:\n%s", done, goal, r.scheduler.Tail(20))
		}
	}
	return done, nil
}

func (r *liveRun) measureCost(ctx context.Context) error {
	if r.side != nullBinder {
		events, err := r.waitForEvents(ctx)
		if err != nil {
			return err
		}
		r.figures[eventsWritten] = float64(events)
	}
	cpu, cpuErr := r.scheduler.CPUTime()
	rss, rssErr := r.scheduler.PeakRSS()
	r.figures[cpuSeconds] = cpu.Seconds()
	r.figures[peakMiB] = float64(rss) / (1 << 20)
	return errors.Join(cpuErr, rssErr)
}

// waitForEvents counts the Events once they have stopped coming, since a scheduler may drop some.
func (r *liveRun) waitForEvents(ctx context.Context) (int, error) {
	onePerPod := r.victims == 0 && !r.overfull
	previous := -1
	for {
		list, err := r.client.CoreV1().Events("").List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return 0, errors.Wrap(err, "counting Events")
		}
		count := len(list.Items) + int(ptr.Deref(list.RemainingItemCount, 0))
		if count == previous || onePerPod && count >= r.Pods {
			return count, nil
		}
		previous = count
		time.Sleep(eventsQuiet)
	}
}

// measureLatency times each pod from just before its creation is requested until a watch shows its binding.
func (r *liveRun) measureLatency(ctx context.Context) error {
	if len(r.LatePods) == 0 {
		return nil
	}
	ticker := time.NewTicker(latePodInterval)
	defer ticker.Stop()
	var created []time.Time
	for _, pod := range r.LatePods {
		<-ticker.C
		created = append(created, time.Now())
		if _, err := r.client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
			return errors.WithStack(err)
		}
	}
	if _, err := r.await(ctx, r.answerCount, r.Pods+len(r.LatePods), math.MaxInt64); err != nil {
		return err
	}
	var latencies []float64
	for i, pod := range r.LatePods {
		answer := r.answers.of(pod)
		if !answer.bound {
			return errors.Newf("the pod %s, which measures latency, did not fit", pod.Name)
		}
		latencies = append(latencies, answer.at.Sub(created[i]).Seconds()*1000)
	}
	slices.Sort(latencies)
	rank := func(share float64) float64 { return latencies[int(math.Ceil(share*float64(len(latencies))))-1] }
	r.figures[p50Millis] = rank(0.5)
	r.figures[p99Millis] = rank(0.99)
	return nil
}
