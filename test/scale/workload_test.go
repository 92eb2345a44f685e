package scale

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// deployment plays the ReplicaSet controller and the kubelets for the pods of one Deployment.
type deployment struct {
	pods     typedcorev1.PodInterface
	template *corev1.Pod

	mu      sync.Mutex
	unbound map[string]chan *corev1.Pod
	named   map[string]bool
}

func protobufClient(t testing.TB, c *cluster.Cluster) kubernetes.Interface {
	t.Helper()
	config := rest.CopyConfig(c.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	must(t, err)
	return client
}

func newDeployment(t testing.TB, c *cluster.Cluster) *deployment {
	t.Helper()
	d := &deployment{
		pods: protobufClient(t, c).CoreV1().Pods(namespace), template: replica("checkout"),
		unbound: map[string]chan *corev1.Pod{}, named: map[string]bool{},
	}
	list, err := d.pods.List(t.Context(), metav1.ListOptions{Limit: 1})
	must(t, err)
	watcher, err := watchtools.NewRetryWatcherWithContext(t.Context(), list.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: d.pods.Watch})
	must(t, err)
	t.Cleanup(watcher.Stop)
	go d.announceBindings(watcher)
	return d
}

func (d *deployment) announceBindings(watcher watch.Interface) {
	for event := range watcher.ResultChan() {
		if pod, ok := event.Object.(*corev1.Pod); ok && pod.Spec.NodeName != "" {
			d.mu.Lock()
			if bound := d.unbound[pod.Name]; bound != nil {
				bound <- pod
				delete(d.unbound, pod.Name)
			}
			d.mu.Unlock()
		}
	}
}

// create returns a channel that receives the pod once it is bound.
func (d *deployment) create(ctx context.Context) (<-chan *corev1.Pod, error) {
	pod, bound := d.template.DeepCopy(), make(chan *corev1.Pod, 1)
	d.mu.Lock()
	for pod.Name == "" || d.named[pod.Name] {
		pod.Name = pod.GenerateName + rand.String(5)
	}
	d.unbound[pod.Name], d.named[pod.Name] = bound, true
	d.mu.Unlock()
	_, err := d.pods.Create(ctx, pod, metav1.CreateOptions{FieldManager: "kube-controller-manager"})
	return bound, errors.Wrap(err, "creating a pod")
}

func await(ctx context.Context, bound <-chan *corev1.Pod) (*corev1.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, cluster.Patience)
	defer cancel()
	select {
	case pod := <-bound:
		return pod, nil
	case <-ctx.Done():
		return nil, errors.Wrap(ctx.Err(), "waiting for a binding")
	}
}

// start takes a new pod as far as Ready, with a pause before each of the kubelet's reports.
func (d *deployment) start(ctx context.Context, pause time.Duration) (*corev1.Pod, error) {
	bound, err := d.create(ctx)
	if err != nil {
		return nil, err
	}
	pod, err := await(ctx, bound)
	for at := creating; at <= ready && err == nil; at++ {
		time.Sleep(pause)
		pod, err = d.report(ctx, pod, at)
	}
	return pod, err
}

// stop deletes a pod gracefully: the controller asks, and the kubelet reports the exit and removes it.
func (d *deployment) stop(ctx context.Context, pod *corev1.Pod, pause time.Duration) error {
	time.Sleep(pause)
	if err := d.pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}); err != nil {
		return errors.Wrap(err, "deleting a pod")
	}
	time.Sleep(pause)
	pod.ResourceVersion = ""
	if _, err := d.report(ctx, pod, exited); err != nil {
		return err
	}
	time.Sleep(pause)
	return errors.Wrap(d.pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}), "removing a pod")
}

func (d *deployment) report(ctx context.Context, pod *corev1.Pod, at stage) (*corev1.Pod, error) {
	report(pod, at)
	pod, err := d.pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{FieldManager: "kubelet"})
	return pod, errors.Wrap(err, "reporting a pod's status")
}

// burst scales up as fast as the API server allows, and then down to nothing.
func (d *deployment) burst(ctx context.Context, count int) error {
	pods := make([]*corev1.Pod, count)
	if err := inParallel(count, 128, func(i int) (err error) {
		pods[i], err = d.start(ctx, 0)
		return err
	}); err != nil {
		return err
	}
	return inParallel(count, 128, func(i int) error { return d.stop(ctx, pods[i], 0) })
}

// steady starts count whole lives at even intervals, and waits for their end.
func (d *deployment) steady(ctx context.Context, count int, interval, pause time.Duration) error {
	lives, ctx := errgroup.WithContext(ctx)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for i := 0; i < count && ctx.Err() == nil; i++ {
		lives.Go(func() error {
			pod, err := d.start(ctx, pause)
			if err != nil {
				return err
			}
			return d.stop(ctx, pod, pause)
		})
		<-ticker.C
	}
	return errors.WithStack(lives.Wait())
}

func inParallel(count, width int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(width)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return errors.WithStack(group.Wait())
}
