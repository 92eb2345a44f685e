package whatif

import (
	"flag"
	"slices"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/test/internal/workload"
)

var modelNodes = flag.Int("model-nodes", 5000, "the size of the model's benchmarks, which have ten pods to a node")

// mixedModel is the mixed workload once it has been scheduled. Every third app has a budget.
func mixedModel(b *testing.B) (m *simulate.Model, nodes []string) {
	objects := slices.Collect(workload.Mixed(workload.Size{Nodes: *modelNodes, Pods: 10 * *modelNodes}).Objects)
	scratch, err := simulate.NewScratch(projector.New(), scheduler.Options{})
	if err == nil {
		err = scratch.Begin(config.Default(config.Catalog{}), objects)
	}
	if err != nil {
		b.Fatal(err)
	}
	scratch.Settle(b.Context(), func(*eventlog.Decision) {})
	state := scratch.Core().State()
	for i, app := range state.Keys(eventlog.KindService) {
		if i%3 == 0 {
			scratch.Put(&policyv1.PodDisruptionBudget{
				ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name, Generation: 1},
				Spec: policyv1.PodDisruptionBudgetSpec{
					Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app.Name}}, MaxUnavailable: new(intstr.FromInt32(1)),
				},
			})
		}
	}
	for _, key := range state.Keys(eventlog.KindNode) {
		nodes = append(nodes, key.Name)
	}
	m = simulate.NewModel(scratch)
	m.ReplaceVictims = simulate.ReplaceAll
	return m, nodes
}

func BenchmarkModel(b *testing.B) {
	m, nodes := mixedModel(b)
	inTrial := func(b *testing.B, play func()) (removed int) {
		m.BeginTrial()
		play()
		removed = len(m.Removals())
		m.Rollback()
		if m.Err() != nil {
			b.Fatal(m.Err())
		}
		return removed
	}
	b.Run("DrainATenth", func(b *testing.B) {
		for b.Loop() {
			removed := inTrial(b, func() { m.DrainNodes(b.Context(), nodes[:len(nodes)/10], simulate.DrainOptions{}) })
			b.ReportMetric(float64(removed), "pods")
		}
	})
	b.Run("LoseEachNode", func(b *testing.B) {
		for b.Loop() {
			removed := 0
			for _, node := range nodes {
				removed += inTrial(b, func() {
					m.Lose(node)
					m.Rest(b.Context())
				})
			}
			b.ReportMetric(float64(removed), "pods")
		}
	})
}
