package devices

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// BenchmarkBacklog gives out every device of 500 nodes with 8 each, one to a
// pod, on a new control plane for each scheduler. Run it with -benchtime 1x.
func BenchmarkBacklog(b *testing.B) {
	b.Run("kube-scheduler", func(b *testing.B) { backlog(b, func(c *cluster.Cluster) { c.StartKubeScheduler("") }) })
	b.Run("berth", func(b *testing.B) {
		cluster.Build(b, "./cmd/berth")
		backlog(b, func(c *cluster.Cluster) { c.NewBerth(cluster.BerthOptions{}).Launch() })
	})
}

func backlog(b *testing.B, start func(*cluster.Cluster)) {
	const nodes, each = 500, 8
	c := cluster.NewWith(b, cluster.Options{})
	objects := []runtime.Object{gpuClass()}
	for i := range nodes {
		name := fmt.Sprintf("node-%03d", i)
		objects = append(objects, cluster.Node(name, "64", "512Gi"), gpus(name, each))
	}
	for i := range nodes * each {
		name := fmt.Sprintf("pod-%04d", i)
		objects = append(objects, claim(name), user(name))
	}
	var group errgroup.Group
	group.SetLimit(16)
	for _, object := range objects {
		group.Go(func() error { return c.CreateObjects(b.Context(), object) })
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
	bound, err := c.Client.CoreV1().Pods("").Watch(b.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName!=", ResourceVersion: "0"})
	if err != nil {
		b.Fatal(err)
	}
	defer bound.Stop()
	span := make(chan time.Duration, 1)
	go func() { span <- firstToLast(bound, nodes*each) }()
	start(c)
	elapsed := <-span
	if elapsed == 0 {
		b.Fatal("the bindings stopped before the last pod")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(nodes*each/elapsed.Seconds(), "pods/s")
	startAudit(b, c).finish()
}

// firstToLast returns the time from the first binding to the last, or 0 if they stop short.
func firstToLast(bound watch.Interface, pods int) time.Duration {
	var first time.Time
	for pods > 0 {
		select {
		case event, open := <-bound.ResultChan():
			if !open {
				return 0
			}
			if event.Type == watch.Added {
				if pods--; first.IsZero() {
					first = time.Now()
				}
			}
		case <-time.After(cluster.Patience):
			return 0
		}
	}
	return time.Since(first)
}
