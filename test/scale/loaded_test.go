package scale

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

var rounds = flag.Int("rounds", 3, "takeovers and restarts in BenchmarkLoaded")

// The lease only has to be short enough to wait for: times are taken from when it changes hands.
const election = "leaderElection: {leaseDuration: 8s, renewDeadline: 7s, retryPeriod: 500ms}"

// BenchmarkLoaded runs its parts on one large cluster, each with a log of its own.
func BenchmarkLoaded(b *testing.B) {
	began := time.Now()
	c := loadedCluster(b)
	b.Logf("loaded %d nodes and %d pods in %v", *nodeCount, *podCount, time.Since(began).Round(time.Second))
	b.Run("takeover", func(b *testing.B) { takeover(b, c) })
	b.Run("restart", func(b *testing.B) { restart(b, c) })
	b.Run("churn", func(b *testing.B) { churn(b, c) })
}

// takeover kills the leader, and measures from the time that the standby wrote into
// the lease, just before it asked for it, until a watch shows the waiting pod bound.
func takeover(b *testing.B, c *cluster.Cluster) {
	b.Helper()
	options := cluster.BerthOptions{Config: election, NATSURL: c.StartNATS(3, "").URL()}
	leader, standby, d := c.StartBerth(options), c.NewBerth(options), newDeployment(b, c)
	leader.WaitReady()
	var times []time.Duration
	for range *rounds {
		standby.Start()
		standby.WaitReady()
		bindOne(b, d)
		leader.Kill()
		bound, err := d.create(b.Context())
		must(b, err)
		created := time.Now()
		_, err = await(b.Context(), bound)
		must(b, err)
		seen := time.Now()
		lease, err := c.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(b.Context(), "kube-scheduler", metav1.GetOptions{})
		must(b, err)
		if lease.Spec.AcquireTime.Time.Before(created) {
			b.Fatal("the lease changed hands before the pod was waiting")
		}
		times = append(times, seen.Sub(lease.Spec.AcquireTime.Time))
		leader, standby = standby, leader
	}
	must(b, leader.Stop())
	reportTimes(b, "lease-to-binding", times)
}

// restart measures from the start of the process, after a SIGKILL. The lists begin at once, beside
// the loading of the log, so "relist" is what remains of them by then, and the reconcile.
func restart(b *testing.B, c *cluster.Cluster) {
	b.Helper()
	berth, d := c.StartBerth(cluster.BerthOptions{Config: election}), newDeployment(b, c)
	berth.WaitReady()
	var load, relist, total []time.Duration
	for round := range *rounds {
		bindOne(b, d)
		berth.Kill()
		began := time.Now()
		berth.Launch()
		c.Eventually(func() error {
			if strings.Count(berth.Output(), "msg=leading") < round+2 {
				return errors.New("berth has not loaded its log")
			}
			return nil
		})
		loaded := time.Since(began)
		berth.WaitReady()
		took := time.Since(began)
		load, relist, total = append(load, loaded), append(relist, took-loaded), append(total, took)
	}
	must(b, berth.Stop())
	reportTimes(b, "load", load)
	reportTimes(b, "relist", relist)
	reportTimes(b, "ready", total)
}
