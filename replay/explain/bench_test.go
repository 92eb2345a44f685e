package explain

import (
	"fmt"
	"log/slog"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/scheduler"
)

const (
	benchNodes  = 5000
	benchLiving = 30_000
	benchBatch  = 100
)

// BenchmarkExplain opens a stopped scheduler's data directory and explains one pod, as the command does.
func BenchmarkExplain(b *testing.B) {
	for _, events := range []uint64{250_000, 1_000_000} {
		b.Run(fmt.Sprint("events=", events), func(b *testing.B) {
			dir := b.TempDir()
			pods := churn(b, dir, events)
			for i, age := range []string{"oldest", "middle", "newest"} {
				b.Run(age, func(b *testing.B) {
					for b.Loop() {
						explainOnce(b, dir, fmt.Sprint("pod-", (pods-1)*i/2))
					}
				})
			}
		})
	}
}

func explainOnce(b *testing.B, dir, name string) {
	b.Helper()
	log, err := stream.ReadDir(b.Context(), dir)
	if err != nil {
		b.Fatal(err)
	}
	defer log.Close()
	story, err := New(log, scheduler.Options{}).Explain(b.Context(), Request{Target: name})
	if err != nil || story.Check != Matched || len(story.Nodes) != benchNodes || story.Today.Node == "" {
		b.Fatalf("%s was not explained: %v", name, err)
	}
}

// churn logs pods that come and go until the log has that many events, and returns how many came.
func churn(b *testing.B, dir string, events uint64) (pods int) {
	b.Helper()
	log, err := stream.Open(b.Context(), stream.Options{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		b.Fatal(err)
	}
	defer log.Close()
	var objects []eventlog.Object
	for i := range benchNodes {
		objects = append(objects, node(fmt.Sprint("node-", i), fmt.Sprint(16<<(i%3))))
	}
	h := newHistory(b, log, objects...)
	for h.Core().State().Seq() < events {
		objects = objects[:0]
		for range benchBatch {
			h.Delete(eventlog.KindPod, key(fmt.Sprint("pod-", pods-benchLiving)))
			app := fmt.Sprint("app", pods/benchBatch%200)
			objects = append(objects, pod(fmt.Sprint("pod-", pods), fmt.Sprint(100*(1+pods/benchBatch%8), "m"), ownedBy("Job", app),
				func(p *corev1.Pod) { p.Labels = map[string]string{"app": app} }))
			pods++
		}
		h.schedule(objects...)
		h.check(h.recording.Flush(b.Context()))
	}
	h.check(h.Err())
	return pods
}
