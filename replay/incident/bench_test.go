package incident

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/source"
)

const (
	benchEvents = 1_000_000
	benchNodes  = 1500
	benchLiving = 30_000
	benchBatch  = 100
	benchApps   = 200
)

// BenchmarkSummary opens a stopped scheduler's data directory and summarizes an hour of a million events, as the command does.
// A quarter of an hour that was as busy comes before it, and a zone is lost halfway through.
func BenchmarkSummary(b *testing.B) {
	dir := b.TempDir()
	end := busyCluster(b, dir)
	for b.Loop() {
		src, err := source.OpenLog(b.Context(), dir, stream.Remote{})
		if err != nil {
			b.Fatal(err)
		}
		summary, err := Summarize(b.Context(), src, SummaryRequest{Query: Query{Since: "1h", Now: end}, Limit: ScreenLines})
		src.Close()
		if err != nil {
			b.Fatal(err)
		}
		lines := slices.Concat(summary.Timeline, summary.StillWrong)
		lost := slices.ContainsFunc(lines, func(line Line) bool { return line.Topic == TopicNodesLost && line.Count == benchNodes/3 })
		if !lost || len(lines) > ScreenLines || summary.WaitsBefore == nil {
			b.Fatalf("the summary is %q", texts(lines))
		}
		b.ReportMetric(float64(summary.Last+1-summary.First), "events")
	}
}

// busyCluster logs pods that are created, bound, started, deleted and removed. It returns the time of the last event.
func busyCluster(b *testing.B, dir string) time.Time {
	b.Helper()
	log, err := stream.Open(b.Context(), stream.Options{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		b.Fatal(err)
	}
	defer log.Close()
	nodeName := func(i int) string { return fmt.Sprintf("%c%d", 'a'+i%3, i) }
	podName := func(i int) string { return fmt.Sprintf("app%d-%d", i/benchBatch%benchApps, i) }
	var objects []eventlog.Object
	for i := range benchNodes {
		objects = append(objects, node(nodeName(i), "32"))
	}
	h := newHistory(b, log, objects...)
	state := h.Core().State()
	start := h.Now
	zoneLost := false
	for pods := 0; state.Seq() < benchEvents*5/4; pods += benchBatch {
		h.Now = start.Add(time.Duration(state.Seq()) * (time.Hour / benchEvents))
		if !zoneLost && state.Seq() > benchEvents*3/4 {
			zoneLost = true
			for i := 1; i < benchNodes; i += 3 {
				h.editNode(nodeName(i), func(n *corev1.Node) {
					n.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}}
				})
			}
		}
		for i := pods; i < pods+benchBatch; i++ {
			h.retire(podName(i - benchLiving))
			h.Put(pod(podName(i), fmt.Sprint(100*(1+i/benchBatch%8), "m"), deployed(fmt.Sprint("v", i/benchLiving))))
		}
		h.after(0)
		for i := pods; i < pods+benchBatch; i++ {
			h.editPod(podName(i), func(p *corev1.Pod) { p.Status.Phase = corev1.PodRunning })
		}
		checkpoint, err := h.recording.Checkpoint(b.Context(), state)
		h.check(err)
		if checkpoint != nil {
			h.Emit(checkpoint)
		}
		h.check(h.recording.Flush(b.Context()))
	}
	h.check(h.Err())
	return state.Time()
}

// retire deletes a pod, if it exists. On a node that is down, the taint manager does.
func (h *history) retire(name string) {
	old := h.Core().State().Pod(key(name))
	if old == nil {
		return
	}
	if stateOf(h.Core().State().Node(old.Node())) == NodeDown {
		h.editPod(name, disrupted("DeletionByTaintManager"))
	}
	h.editPod(name, terminating)
	h.Delete(eventlog.KindPod, key(name))
}
