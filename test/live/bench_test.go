package live

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func inParallel(b *testing.B, count, width int, do func(i int) error) {
	b.Helper()
	var group errgroup.Group
	group.SetLimit(width)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	must(b, group.Wait())
}

func fill(b *testing.B, c *cluster.Cluster, nodes, boundPods int) {
	b.Helper()
	inParallel(b, nodes, 32, func(i int) error {
		_, err := c.Client.CoreV1().Nodes().Create(b.Context(), cluster.Node(fmt.Sprint("n", i), "32", "128Gi", fmt.Sprint("zone=z", i%3)), metav1.CreateOptions{})
		return err
	})
	inParallel(b, boundPods, 32, func(i int) error {
		pod := cluster.Pod(fmt.Sprint("bound-", i), fmt.Sprint(100+i%500, "m"), "1Gi", fmt.Sprint("app=a", i%500))
		pod.Spec.NodeName = fmt.Sprint("n", i%nodes)
		_, err := c.Client.CoreV1().Pods("default").Create(b.Context(), pod, metav1.CreateOptions{})
		return err
	})
}

// BenchmarkLargeCluster takes some minutes to fill its cluster. Run it with -benchtime 3x.
func BenchmarkLargeCluster(b *testing.B) {
	c := cluster.NewWith(b, cluster.Options{})
	fill(b, c, 5000, 50_000)
	options := cluster.BerthOptions{Config: longLease, NATSURL: c.StartNATS(3, "").URL()}
	leader, standby := c.StartBerth(options), c.NewBerth(options)
	leader.WaitReady()
	var takeover, restart, scrape time.Duration
	rounds := 0
	for b.Loop() {
		rounds++
		start := time.Now()
		get(b, "http://"+leader.Addr+"/metrics/resources", "", http.StatusOK)
		scrape += time.Since(start)

		standby.Start()
		standby.WaitReady()
		takeover += takeOver(b, c, leader, fmt.Sprint("waiting-", rounds))

		must(b, standby.Stop())
		start = time.Now()
		leader.Start()
		leader.WaitReady()
		restart += time.Since(start)
	}
	rss, err := leader.PeakRSS()
	must(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(takeover.Seconds()/float64(rounds), "s/takeover")
	b.ReportMetric(restart.Seconds()/float64(rounds), "s/restart")
	b.ReportMetric(scrape.Seconds()/float64(rounds), "s/resources")
	b.ReportMetric(float64(rss>>20), "peak-MiB")
	b.ReportMetric(bytesUnder(b, leader.DataDir)/(1<<20), "cache-MiB")
}

// takeOver returns the time from a standby's getting the lease until a pod that waited for it is bound.
func takeOver(b *testing.B, c *cluster.Cluster, leader *cluster.Berth, pod string) time.Duration {
	b.Helper()
	hand(b, c, "nobody")
	must(b, leader.Stop())
	c.Create(cluster.Pod(pod, "1", "1Gi"))
	changes, err := c.Client.CoreV1().Pods("default").Watch(b.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + pod, ResourceVersion: c.GetPod(pod).ResourceVersion})
	must(b, err)
	defer changes.Stop()
	hand(b, c, "")
	<-changes.ResultChan()
	bound := time.Now()
	c.WaitBound(pod)
	lease, err := c.Client.CoordinationV1().Leases("kube-system").Get(b.Context(), "kube-scheduler", metav1.GetOptions{})
	must(b, err)
	return bound.Sub(lease.Spec.AcquireTime.Time)
}

// BenchmarkPodLife measures the stream's files for pods that are created, bound, run and deleted.
func BenchmarkPodLife(b *testing.B) {
	for _, pace := range []struct {
		name        string
		pods, width int
		gap         time.Duration // between the steps of one pod
	}{{"alone", 10, 1, 250 * time.Millisecond}, {"20-a-second", 200, 20, 250 * time.Millisecond}, {"burst", 2000, 64, 0}} {
		b.Run(pace.name, func(b *testing.B) {
			c := cluster.New(b)
			fill(b, c, 100, 0)
			berth := c.StartBerth(cluster.BerthOptions{})
			berth.WaitReady()
			stream := filepath.Join(berth.DataDir, "log", "jetstream")
			before, lives := bytesUnder(b, stream), 0
			for b.Loop() {
				inParallel(b, pace.pods, pace.width, func(int) error { return live(b, c, pace.gap) })
				lives += pace.pods
			}
			waitMetric(b, c, berth, `scheduler_cache_size{type="pods"}`, 0)
			must(b, berth.Stop())
			b.ReportMetric(0, "ns/op")
			b.ReportMetric((bytesUnder(b, stream)-before)/float64(lives), "B/pod")
		})
	}
}

// live plays a ReplicaSet's controller and a kubelet for one pod.
func live(b *testing.B, c *cluster.Cluster, gap time.Duration) error {
	ctx, pods := b.Context(), c.Client.CoreV1().Pods("default")
	pod := cluster.Pod("", "250m", "512Mi", "app=checkout", "tier=web", "pod-template-hash=6d4cf56db6")
	pod.GenerateName = "checkout-6d4cf56db6-"
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "checkout-6d4cf56db6", UID: "9d1c7a1e-0b7e-4c55-8f0a-3f6f1f6b2c11", Controller: new(true)}}
	pod, err := pods.Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	changes, err := pods.Watch(ctx, metav1.SingleObject(pod.ObjectMeta))
	if err != nil {
		return err
	}
	<-changes.ResultChan()
	changes.Stop()
	time.Sleep(gap)
	if _, err := pods.Patch(ctx, pod.Name, types.MergePatchType, fmt.Appendf(nil, `{"status":{"phase":%q}}`, corev1.PodRunning), metav1.PatchOptions{}, "status"); err != nil {
		return err
	}
	for _, grace := range []int64{30, 0} {
		time.Sleep(gap)
		if err := pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: &grace}); err != nil {
			return err
		}
	}
	time.Sleep(gap)
	return nil
}

func bytesUnder(b *testing.B, dir string) (sum float64) {
	b.Helper()
	must(b, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := os.Stat(path)
		if err == nil {
			sum += float64(info.Size())
		}
		return err
	}))
	return sum
}
