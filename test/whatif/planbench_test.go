package whatif

import (
	"runtime"
	"syscall"
	"testing"

	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/plan"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

func cpuSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return float64(usage.Utime.Nano()) / 1e9
}

// BenchmarkPlan times each question on a cluster that is loaded already.
func BenchmarkPlan(b *testing.B) {
	run := func(name string, ask func(c *plan.Cluster, nodes []string) (*plan.Plan, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				m, nodes := mixedModel(b)
				state, err := projector.Restore(m.Core().State().Entries())
				check(b, err)
				scratch, err := simulate.NewScratch(state, scheduler.Options{})
				check(b, err)
				c, err := plan.Load(b.Context(), scratch, plan.Options{})
				check(b, err)
				runtime.GC()
				before := cpuSeconds(b)
				b.StartTimer()
				p, err := ask(c, nodes)
				check(b, err)
				b.ReportMetric(cpuSeconds(b)-before, "cpu-s")
				b.Log(p.Answer)
			}
		})
	}
	run("DrainATenth", func(c *plan.Cluster, nodes []string) (*plan.Plan, error) {
		return c.Drain(b.Context(), plan.DrainQuery{Names: nodes[:len(nodes)/10]})
	})
	run("LoseEachNode", func(c *plan.Cluster, _ []string) (*plan.Plan, error) { return c.Lose(b.Context(), "node") })
	run("Remove", func(c *plan.Cluster, _ []string) (*plan.Plan, error) {
		return c.Remove(b.Context(), plan.RemoveQuery{})
	})
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
