package isolation

import (
	"fmt"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// BenchmarkBystanderBesideStuckWrites reports how long a pod of another namespace takes from its creation to its binding.
// In each case Berth finds the whole crowd at its start, so the first bystander meets the obstacle before Berth has adapted.
// The longest wait is the figure to watch, and should be under a second:
//
//	go test ./test/isolation -run '^$' -bench StuckWrites -benchtime 20x
func BenchmarkBystanderBesideStuckWrites(b *testing.B) {
	cases := []struct {
		name string
		// prepare runs before Berth starts, and returns a wait for the moment at which the obstacle is in Berth's way.
		prepare func(testing.TB, *cluster.Cluster) (await func())
	}{
		{name: "dead webhook, 30 pods", prepare: func(b testing.TB, c *cluster.Cluster) func() {
			installWebhook(b, c, webhookOptions{resources: bindingsAndStatus})
			createGuardedCrowd(c, 30)
			return func() {}
		}},
		{name: "hanging webhook, 300 pods", prepare: func(b testing.TB, c *cluster.Cluster) func() {
			hook := installWebhook(b, c, webhookOptions{resources: bindingsAndStatus, review: hanging})
			createGuardedCrowd(c, 300)
			return func() { hook.awaitCalls(c, 1) }
		}},
		{name: "250 pods on one claim", prepare: func(b testing.TB, c *cluster.Cluster) func() {
			hook := installWebhook(b, c, webhookOptions{resources: []string{"resourceclaims/status"}, review: admitting})
			createClaimCrowd(c, 250)
			publishDevice(c)
			return func() { hook.awaitCalls(c, 2) }
		}},
		{name: "annotating webhook, 30 pods", prepare: func(b testing.TB, c *cluster.Cluster) func() {
			hook := installWebhook(b, c, webhookOptions{resources: []string{"pods/binding"}, review: editing(c, "annotations")})
			createGuardedCrowd(c, 30)
			return func() { hook.awaitCalls(c, 1) }
		}},
	}
	limits := []struct{ name, config string }{
		{name: "qps 50", config: smallWindow},
		{name: "qps 1000", config: "clientConnection: {qps: 1000, burst: 2000}"},
	}
	for _, test := range cases {
		for _, limit := range limits {
			b.Run(test.name+"/"+limit.name, func(b *testing.B) {
				c := guardedCluster(b, "2")
				await := test.prepare(b, c)
				c.StartBerth(cluster.BerthOptions{Config: limit.config}).WaitReady()
				await()
				timeBystanders(b, c, "bystander")
			})
		}
	}
}

func timeBystanders(b *testing.B, c *cluster.Cluster, prefix string) {
	var longest time.Duration
	for i := 0; b.Loop(); i++ {
		name, start := fmt.Sprint(prefix, "-", i), time.Now()
		c.Create(cluster.Pod(name, "", ""))
		c.WaitBound(name)
		longest = max(longest, time.Since(start))
	}
	b.ReportMetric(longest.Seconds(), "longest-s")
}
