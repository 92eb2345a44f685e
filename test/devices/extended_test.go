package devices

import (
	"fmt"
	"testing"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// decideExtended returns an order to bind a new pod with a claim, of the same name, that is yet to be created.
func decideExtended(t *testing.T, c *cluster.Cluster, name string) binder.Order {
	c.Create(cluster.Pod(name, "100m", "64Mi"))
	pod := c.GetPod(name)
	var allocation resourcev1.AllocationResult
	allocation.Devices.Results = []resourcev1.DeviceRequestAllocationResult{{Request: "gpu", Driver: driver, Pool: "n", Device: "gpu-0"}}
	encoded, err := allocation.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	d := &eventlog.Decision{Action: eventlog.ActionBind, Node: "n"}
	d.Pod, d.Version = refTo(pod)
	d.Extended = &eventlog.ExtendedClaim{Name: name, Requests: []eventlog.ExtendedRequest{{Name: "gpu", Class: "gpu", Count: 1}}}
	d.Claims = []eventlog.ClaimChoice{{Claim: eventlog.Ref{Key: d.Pod.Key}, Allocation: encoded}}
	return binder.Order{Seq: 1, Decision: d, Subject: pod, Profile: "berth"}
}

// leadUntilReplaced runs an order as far as it goes. The log acknowledges nothing for a leader that has been replaced.
func leadUntilReplaced(t *testing.T, client kubernetes.Interface, order binder.Order, replaced func() bool) {
	b := binder.New(binder.Options{Client: client})
	b.Submit(order)
	now := time.Now()
	for range 20 {
		now = now.Add(time.Minute)
		for _, need := range b.TakeNeeds() {
			if !replaced() {
				b.Confirm(need)
			}
		}
		for _, task := range b.Start(nil, now) {
			task.Run(t.Context())
			if b.Finish(task, now) != nil {
				return
			}
		}
	}
}

func TestPausedLeaderCannotAllocateTheClaimThatItCreates(t *testing.T) {
	c := cluster.New(t)
	for n := 1; ; n++ {
		for _, withdraws := range []bool{true, false} {
			name := fmt.Sprint("paused-", n, "-", withdraws)
			order := decideExtended(t, c, name)
			client, paused := pausing(t, c, n, func() {
				inherited := order
				inherited.Inherited = true
				_, inherited.LoggedVersion = refTo(c.GetPod(name))
				if withdraws {
					inherited = withdrawn(inherited)
				}
				leadUntilReplaced(t, c.Client, inherited, func() bool { return false })
			})
			leadUntilReplaced(t, client, order, paused)
			if !paused() && n <= 4 {
				t.Fatalf("the old leader made only %d requests", n-1)
			}
			if !paused() || !withdraws {
				wantRunning(t)(c, name)
			} else {
				wantNothingAllocated(t, c, name)
			}
			if !paused() {
				return
			}
		}
	}
}

func wantNothingAllocated(t *testing.T, c *cluster.Cluster, name string) {
	left, err := c.Client.ResourceV1().ResourceClaims(metav1.NamespaceDefault).Get(t.Context(), name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		t.Fatal(err)
	}
	if node := c.GetPod(name).Spec.NodeName; node != "" || err == nil && left.Status.Allocation != nil {
		t.Errorf("%s: after the withdrawal the pod is on %q, and its claim has %+v", name, node, left.Status)
	}
}
