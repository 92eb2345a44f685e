package scale

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

var (
	retention = flag.Duration("retention", 12*time.Second, "--retention-age under churn, which lasts ten times as long")
	churnRate = flag.Int("churn", 20, "pods' lives that begin each second under churn")
)

const samplesEach = 20

// BenchmarkChurn is BenchmarkLoaded/churn on a small cluster, where a slow leak is not lost beside the state.
func BenchmarkChurn(b *testing.B) {
	c := cluster.New(b)
	addNodes(b, c, 100)
	churn(b, c)
}

// churn reports the mean resident memory and size of the data directory in each tenth of the run.
func churn(b *testing.B, c *cluster.Cluster) {
	b.Helper()
	berth := c.StartBerth(cluster.BerthOptions{Args: []string{"--retention-age", retention.String()}})
	berth.WaitReady()
	d, done, began := newDeployment(b, c), make(chan error, 1), time.Now()
	interval := time.Second / time.Duration(*churnRate)
	lives := int(10 * *retention / interval)
	go func() { done <- d.steady(b.Context(), lives, interval, 300*time.Millisecond) }()

	ticker := time.NewTicker(*retention / samplesEach)
	defer ticker.Stop()
	for tenth := 1; tenth <= 10; tenth++ {
		var memory, disk float64
		for range samplesEach {
			<-ticker.C
			memory, disk = memory+residentBytes(b, berth), disk+bytesIn(b, berth.DataDir)
		}
		b.ReportMetric(memory/samplesEach/mebibyte, fmt.Sprintf("rss-%02d-MiB", tenth))
		b.ReportMetric(disk/samplesEach/mebibyte, fmt.Sprintf("disk-%02d-MiB", tenth))
	}
	must(b, <-done)
	b.ReportMetric(float64(lives)/time.Since(began).Seconds(), "lives/s")
	must(b, berth.Stop())
	b.ReportMetric(float64(purges(berth)), "purges")
	b.ReportMetric(float64(verify(b, berth.DataDir).Events), "events-kept")
	b.ReportMetric(0, "ns/op")
}
