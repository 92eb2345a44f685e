package noderesources

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/storage/storagetest"
)

// Round amounts put the scores on the edges of their truncation, and some nodes are full or over their size.
func TestNoNodeBeatsTheBoundOfItsBand(t *testing.T) {
	var bands, exact int
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		step := []int64{1, 50, 1000}[seed%3]
		upTo := func(limit int64) int64 { return random.Int64N(limit/step+1) * step }
		c := randomCluster(t, upTo, 1+random.Int64N(22_000))
		for range 100 {
			limit := []int64{100, 2000, 25_000}[random.IntN(3)]
			scorer := newBalanceChange(balance{
				{Amount: cluster.Amount{Name: corev1.ResourceCPU, Value: upTo(limit)}},
				{Amount: cluster.Amount{Name: corev1.ResourceMemory, Value: upTo(limit)}},
			}, new([]int64))
			scores := make([]int64, len(c.Nodes))
			scorer.Score(c.AllNodes(), scores)

			var check func(*cluster.Band) int64
			check = func(band *cluster.Band) (best int64) {
				if !band.IsLeaf() {
					best = max(check(band.Low), check(band.High))
				}
				for _, slot := range band.Slots {
					best = max(best, scores[slot])
				}
				bound := scorer.UpperBound(band)
				if bound < best {
					t.Fatalf("seed %d: a node scores %d for %v, and its band's bound is %d", seed, best, scorer.with, bound)
				}
				bands++
				if bound == best {
					exact++
				}
				return best
			}
			for _, pool := range c.Pools().List {
				check(pool.Root)
			}
			if slices.Min(scores) < 50 || slices.Max(scores) > 100 {
				t.Fatalf("seed %d: the scores run from %d to %d", seed, slices.Min(scores), slices.Max(scores))
			}
		}
	}
	if exact < bands/2 {
		t.Errorf("only %d of %d bounds are exact, so they would spare little", exact, bands)
	}
}

func randomCluster(t *testing.T, upTo func(int64) int64, mostUsed int64) *cluster.Cluster {
	list := func(cpu, memory int64) corev1.ResourceList {
		return corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(cpu, resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(memory, resource.DecimalSI),
		}
	}
	f := storagetest.New(t)
	for i := range 150 {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i)}}
		node.Status.Allocatable = list(20_000, 19_000+upTo(1000))
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("p", i)}}
		pod.Spec.NodeName = node.Name
		pod.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: list(upTo(mostUsed), upTo(mostUsed))}}}
		f.Put(node, pod)
	}
	return f.Cluster
}
