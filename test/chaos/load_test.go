package chaos

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerDirVariable); dir != "" {
		fmt.Println(writeUntilKilled(context.Background(), dir))
		os.Exit(1)
	}
	cluster.Main(m)
}

// rounds picks how often to repeat a fault.
func rounds(short, full int) int {
	if os.Getenv("BERTH_CHAOS") == "full" {
		return full
	}
	return short
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Every pod takes one CPU, and more pods are alive than fit. So the nodes stay
// full, and room that is freed too soon or given twice shows as an overcommitted node.
const (
	nodes, podsPerNode = 8, 5
	room               = nodes * podsPerNode
	backlog            = 10
	pace               = 20 * time.Millisecond // between two new pods
)

// load is the cluster's users and kubelets. It reaches the API server directly, whatever is done to Berth.
type load struct {
	t       *testing.T
	cluster *cluster.Cluster
	stop    func()
	bound   atomic.Int64 // ever

	// These belong to the load's goroutine until it is stopped.
	created int
	alive   []string // oldest first
	history *history
	watch   watch.Interface
}

func startLoad(t *testing.T, c *cluster.Cluster) *load {
	c.Create(cluster.PriorityClass("urgent", 1000))
	for i := range nodes {
		c.Create(cluster.Node(fmt.Sprint("n", i), fmt.Sprint(podsPerNode), "64Gi"))
	}
	pods := c.Client.CoreV1().Pods(metav1.NamespaceDefault)
	list, err := pods.List(t.Context(), metav1.ListOptions{})
	must(t, err)
	l := &load{t: t, cluster: c, history: newHistory(t)}
	l.watch, err = watchtools.NewRetryWatcherWithContext(t.Context(), list.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: pods.Watch})
	must(t, err)
	var running sync.WaitGroup
	stopped := make(chan struct{})
	running.Go(func() { l.run(stopped) })
	l.stop = sync.OnceFunc(func() {
		close(stopped)
		running.Wait()
	})
	t.Cleanup(l.stop)
	return l
}

func (l *load) run(stopped <-chan struct{}) {
	ticker := time.NewTicker(pace)
	defer ticker.Stop()
	for {
		select {
		case <-stopped:
			return
		case <-l.t.Context().Done():
			return
		case event := <-l.watch.ResultChan():
			l.see(event)
		case <-ticker.C:
			l.turnOver()
		}
	}
}

func (l *load) see(event watch.Event) {
	pod, ok := event.Object.(*corev1.Pod)
	if !ok {
		if l.t.Context().Err() == nil {
			l.t.Errorf("the watch of pods ended: %v", event.Object)
		}
		return
	}
	l.history.see(pod, event.Type == watch.Deleted)
	l.bound.Store(int64(len(l.history.anchors)))
	if pod.DeletionTimestamp != nil || event.Type == watch.Deleted {
		l.remove(pod.Name)
	}
}

// turnOver never deletes a pod that is pending, so each must be bound in the end, or preempted.
func (l *load) turnOver() {
	placed := slices.DeleteFunc(slices.Clone(l.alive), func(name string) bool { return l.history.nodeOf[name] == "" })
	if len(l.alive) >= room+backlog && len(placed) > room-backlog {
		l.remove(placed[0])
	}
	if len(l.alive) < room+backlog {
		pod := cluster.Pod(fmt.Sprint("p", l.created), "1", "")
		if l.created++; l.created%7 == 0 {
			pod.Spec.PriorityClassName = "urgent"
		}
		_, err := l.cluster.Client.CoreV1().Pods(pod.Namespace).Create(context.Background(), pod, metav1.CreateOptions{})
		l.note(err)
		l.alive = append(l.alive, pod.Name)
	}
}

func (l *load) remove(name string) {
	if i := slices.Index(l.alive, name); i >= 0 {
		l.alive = slices.Delete(l.alive, i, i+1)
		l.note(l.cluster.Client.CoreV1().Pods(metav1.NamespaceDefault).Delete(context.Background(), name, *metav1.NewDeleteOptions(0)))
	}
}

func (l *load) note(err error) {
	// A victim that is not bound yet goes at once.
	if err != nil && !apierrors.IsNotFound(err) {
		l.t.Errorf("the load: %v", err)
	}
}

// advanced returns a check that passes once n more pods are bound.
func (l *load) advanced(n int) func() error {
	goal := l.bound.Load() + int64(n)
	return func() error {
		if bound := l.bound.Load(); bound < goal {
			return errors.Newf("%d pods were bound, and not %d", bound, goal)
		}
		return nil
	}
}

func (l *load) advance(n int) {
	l.t.Helper()
	l.cluster.Eventually(l.advanced(n))
}

// lap waits for more bindings than can have been decided already.
func (l *load) lap() {
	l.t.Helper()
	l.advance(3 * backlog)
}

// settle ends the load, makes room for the backlog, and waits until every pod that was ever created has been bound or preempted.
func (l *load) settle() {
	l.t.Helper()
	l.stop()
	l.cluster.Create(cluster.Node("spare", fmt.Sprint(podsPerNode), "64Gi"), cluster.Node("spare2", fmt.Sprint(podsPerNode), "64Gi"))
	patience := time.After(cluster.Patience)
	for len(l.history.anchors)+l.history.evictedUnbound < l.created {
		select {
		case event := <-l.watch.ResultChan():
			l.see(event)
		case <-patience:
			l.cluster.WaitAllBound()
			l.t.Fatalf("%d of %d pods were seen bound", len(l.history.anchors), l.created)
		}
	}
}
