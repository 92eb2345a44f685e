package scenarios

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
)

// BenchmarkTenTimesTheSize schedules a backlog of like pods at two sizes, and reports the rate and the memory that stays in use.
func BenchmarkTenTimesTheSize(b *testing.B) {
	for _, nodes := range []int{5_000, 50_000} {
		b.Run(fmt.Sprint(nodes, "-nodes"), func(b *testing.B) {
			pods := 2 * nodes
			for b.Loop() {
				b.StopTimer()
				w := uniformWorld(b, nodes)
				w.Sink, w.log, w.recording = nil, nil, nil
				for i := range pods {
					w.Put(sizedPod(fmt.Sprint("p", i), 100, 500))
				}
				w.Core().Advance(w.Now)
				b.StartTimer()
				w.Settle(b.Context(), func(*eventlog.Decision) {})
				b.StopTimer()
				if left := w.Core().Pending(); left.Active+left.Unschedulable > 0 || w.Err() != nil {
					b.Fatalf("%+v: %v", left, w.Err())
				}
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "live-MiB")
				runtime.KeepAlive(w)
				b.StartTimer()
			}
			b.ReportMetric(float64(b.N*pods)/b.Elapsed().Seconds(), "decisions/s")
		})
	}
}
