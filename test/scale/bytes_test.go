package scale

import (
	"flag"
	"path/filepath"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

var (
	burstPods   = flag.Int("burst-pods", 2000, "pods in BenchmarkLogBytes/burst")
	tricklePods = flag.Int("trickle-pods", 20, "pods in BenchmarkLogBytes/one-a-second")
)

// BenchmarkLogBytes measures how much the log's files grow for a pod's whole life.
func BenchmarkLogBytes(b *testing.B) {
	b.Run("burst", func(b *testing.B) {
		logBytes(b, *burstPods, func(d *deployment) error { return d.burst(b.Context(), *burstPods) })
	})
	// The pause spreads the changes of overlapping lives over the second, so that few of them fall together.
	b.Run("one-a-second", func(b *testing.B) {
		logBytes(b, *tricklePods, func(d *deployment) error {
			return d.steady(b.Context(), *tricklePods, time.Second, 1143*time.Millisecond)
		})
	})
}

func logBytes(b *testing.B, pods int, live func(*deployment) error) {
	b.Helper()
	c := cluster.New(b)
	addNodes(b, c, max(100, pods/50))
	berth := c.StartBerth(cluster.BerthOptions{})
	berth.WaitReady()
	log := filepath.Join(berth.DataDir, "log")
	bytesBefore, before := bytesIn(b, log), verify(b, berth.DataDir)

	d, began := newDeployment(b, c), time.Now()
	must(b, live(d))
	took := time.Since(began)
	// Pods are observed in order, so the binding of one more shows that every deletion is logged. Its bytes count too.
	bindOne(b, d)
	must(b, berth.Stop())

	b.ReportMetric((bytesIn(b, log)-bytesBefore)/float64(pods), "B/pod")
	b.ReportMetric(float64(verify(b, berth.DataDir).Events-before.Events)/float64(pods), "events/pod")
	b.ReportMetric(float64(pods)/took.Seconds(), "lives/s")
	b.ReportMetric(0, "ns/op")
}

func addNodes(t testing.TB, c *cluster.Cluster, count int) {
	t.Helper()
	must(t, inParallel(count, 16, func(i int) error { return c.CreateObjects(t.Context(), node(i)) }))
}

func bindOne(t testing.TB, d *deployment) {
	t.Helper()
	bound, err := d.create(t.Context())
	must(t, err)
	_, err = await(t.Context(), bound)
	must(t, err)
}
