package whatif

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// kubelets starts each bound pod and ends each deleted one, except on the nodes that are lost.
type kubelets struct {
	t          *testing.T
	cluster    *cluster.Cluster
	pods       listers.PodLister
	lost       sync.Map     // of node names
	lastChange atomic.Int64 // of any pod, in Unix nanoseconds
}

func startKubelets(t *testing.T, c *cluster.Cluster) *kubelets {
	ctx, stop := context.WithCancel(t.Context())
	factory := informers.NewSharedInformerFactory(c.Client, 0)
	k := &kubelets{t: t, cluster: c, pods: factory.Core().V1().Pods().Lister()}
	var workers errgroup.Group
	workers.SetLimit(16)
	changed := func(object any) {
		k.noteChange()
		if pod, ok := object.(*corev1.Pod); ok {
			workers.Go(func() error {
				k.sync(ctx, pod)
				return nil
			})
		}
	}
	_, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, object any) { changed(object) },
		DeleteFunc: func(any) { k.noteChange() },
	})
	if err != nil {
		t.Fatal(err)
	}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	t.Cleanup(func() {
		stop()
		factory.Shutdown()
		_ = workers.Wait() // They report their failures to the test.
	})
	return k
}

func (k *kubelets) noteChange() { k.lastChange.Store(time.Now().UnixNano()) }

func (k *kubelets) quietFor(d time.Duration) bool {
	return time.Since(time.Unix(0, k.lastChange.Load())) > d
}

func (k *kubelets) isLost(node string) bool {
	_, lost := k.lost.Load(node)
	return lost
}

func (k *kubelets) list(namespace string, selector labels.Set) []*corev1.Pod {
	pods, _ := k.pods.Pods(namespace).List(selector.AsSelector()) // A lister does not fail.
	return pods
}

func (k *kubelets) sync(ctx context.Context, pod *corev1.Pod) {
	isJobs := pod.Spec.RestartPolicy == corev1.RestartPolicyNever
	switch {
	case pod.Spec.NodeName == "" || k.isLost(pod.Spec.NodeName):
	case pod.DeletionTimestamp != nil && isJobs && pod.Status.Phase != corev1.PodFailed:
		k.patchStatus(ctx, pod, `"phase": "Failed"`)
	case pod.DeletionTimestamp != nil:
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
		k.check(ctx, k.cluster.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options))
	case pod.Status.Phase == corev1.PodPending:
		status := `"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]`
		if isJobs { // The Job controller backs off from the time at which a failed pod's containers ended, so this saves the wait.
			status += `, "containerStatuses": [{"name": "c", "state": {"terminated": {"exitCode": 1, "finishedAt": "2020-01-01T00:00:00Z"}}}]`
		}
		k.patchStatus(ctx, pod, status)
	}
}

// patchStatus may fail on a pod that has changed. Its new version is then on its way.
func (k *kubelets) patchStatus(ctx context.Context, pod *corev1.Pod, fields string) {
	patch := fmt.Appendf(nil, `{"metadata": {"resourceVersion": %q}, "status": {%s}}`, pod.ResourceVersion, fields)
	_, err := k.cluster.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	k.check(ctx, err)
}

func (k *kubelets) check(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		k.t.Error(err)
	}
}

// lose does what the node controller does when heartbeats stop, which saves sending any. The taints and the evictions are left to it.
func (k *kubelets) lose(node string) {
	ctx := k.t.Context()
	k.lost.Store(node, true)
	for _, pod := range k.list("", nil) {
		if pod.Spec.NodeName == node {
			k.patchStatus(ctx, pod, `"conditions": [{"type": "Ready", "status": "False"}]`)
		}
	}
	_, err := k.cluster.Client.CoreV1().Nodes().PatchStatus(ctx, node, []byte(`{"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}`))
	k.check(ctx, err)
}
