package devices

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// These tests drive the binder itself, to pause a leader before an exact request.

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// pausing returns a client that runs meanwhile before its nth request, and reports whether it came that far.
func pausing(t *testing.T, c *cluster.Cluster, n int, meanwhile func()) (kubernetes.Interface, func() bool) {
	config := rest.CopyConfig(c.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if n--; n == 0 {
				meanwhile()
			}
			return next.RoundTrip(r)
		})
	})
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		t.Fatal(err)
	}
	return client, func() bool { return n <= 0 }
}

func refTo(object metav1.Object) (eventlog.Ref, uint64) {
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return eventlog.Ref{Key: eventlog.Key{Namespace: object.GetNamespace(), Name: object.GetName()}, UID: object.GetUID()}, version
}

// decide returns an order to bind a pod to node n on what the server has now. An unallocated claim gets gpu-0.
func decide(t *testing.T, c *cluster.Cluster, seq uint64, podName, claimName string) binder.Order {
	pod, claim := c.GetPod(podName), getClaim(t, c, claimName)
	d := &eventlog.Decision{Action: eventlog.ActionBind, Node: "n", Claims: make([]eventlog.ClaimChoice, 1)}
	d.Pod, d.Version = refTo(pod)
	d.Claims[0].Claim, d.Claims[0].Version = refTo(claim)
	if claim.Status.Allocation == nil {
		var allocation resourcev1.AllocationResult
		allocation.Devices.Results = []resourcev1.DeviceRequestAllocationResult{{Request: "gpu", Driver: driver, Pool: "n", Device: "gpu-0"}}
		var err error
		if d.Claims[0].Allocation, err = allocation.Marshal(); err != nil {
			t.Fatal(err)
		}
	}
	return binder.Order{Seq: seq, Decision: d, Subject: pod, Profile: "berth"}
}

// carryOut runs one order to its outcome, with no rest between retries.
func carryOut(t *testing.T, client kubernetes.Interface, order binder.Order) *eventlog.Outcome {
	b, now := binder.New(binder.Options{Client: client}), time.Now()
	b.Submit(order)
	for range 20 {
		now = now.Add(time.Minute)
		// There is no log here. A leader may undo its claims, and finds its pod changed if a binding conflicts.
		for _, need := range b.TakeNeeds() {
			if need.Version == 0 {
				b.Confirm(need)
			} else {
				b.Deny(need)
			}
		}
		for _, task := range b.Start(nil, now) {
			task.Run(t.Context())
			if outcome := b.Finish(task, now); outcome != nil {
				return outcome
			}
		}
	}
	t.Errorf("decision %d has no outcome", order.Seq)
	return &eventlog.Outcome{}
}

// atEveryPause runs an old leader once for each of its requests, with a new leader's work before that request.
func atEveryPause(t *testing.T, old func(binder.Order) binder.Order, takeOver func(*cluster.Cluster, binder.Order), check func(*cluster.Cluster, string)) {
	c := cluster.New(t)
	for n := 1; ; n++ {
		name := fmt.Sprint("paused-before-request-", n)
		c.Create(claim(name), user(name))
		order := decide(t, c, 1, name, name)
		client, paused := pausing(t, c, n, func() {
			inherited := order
			inherited.Inherited = true
			takeOver(c, inherited)
		})
		if carryOut(t, client, old(order)); !paused() {
			if n <= 3 {
				t.Errorf("the old leader made only %d requests", n-1)
			}
			return
		}
		check(c, name)
	}
}

func unchanged(order binder.Order) binder.Order { return order }

func withdrawn(order binder.Order) binder.Order {
	order.Withdrawal = "withdrawn"
	return order
}

func wantRunning(t *testing.T) func(*cluster.Cluster, string) {
	return func(c *cluster.Cluster, name string) {
		pod, status := c.GetPod(name), getClaim(t, c, name).Status
		if pod.Spec.NodeName != "n" || status.Allocation == nil || len(status.ReservedFor) != 1 || status.ReservedFor[0].UID != pod.UID {
			t.Errorf("pod %s is on %q, and its claim has %+v", name, pod.Spec.NodeName, status)
		}
	}
}

func TestPausedLeaderCannotAllocateAfterAWithdrawal(t *testing.T) {
	var left *resourcev1.ResourceClaim
	atEveryPause(t, unchanged, func(c *cluster.Cluster, order binder.Order) {
		outcome := carryOut(t, c.Client, withdrawn(order))
		left = getClaim(t, c, order.Pod.Name)
		if _, version := refTo(left); outcome.Result != eventlog.ResultFailed || len(outcome.Written) != 1 || outcome.Written[0].Version != version {
			t.Errorf("%s: the outcome is %+v, want a failure that reports version %d", left.Name, outcome, version)
		}
		if len(left.Status.ReservedFor) > 0 {
			t.Errorf("%s: the pod is still in reservedFor", left.Name)
		}
	}, func(c *cluster.Cluster, name string) {
		if allocated := getClaim(t, c, name).Status.Allocation != nil; allocated != (left.Status.Allocation != nil) || c.GetPod(name).Spec.NodeName != "" {
			t.Errorf("%s: the old leader's write landed", name)
		}
	})
}

func TestNewLeaderFinishesOrRedecides(t *testing.T) {
	atEveryPause(t, unchanged, func(c *cluster.Cluster, order binder.Order) {
		if outcome := carryOut(t, c.Client, order); outcome.Result != eventlog.ResultDone {
			carryOut(t, c.Client, decide(t, c, 2, order.Pod.Name, order.Pod.Name))
		}
	}, wantRunning(t))
}

func TestLateRollbackSparesALaterReservation(t *testing.T) {
	stale := func(order binder.Order) binder.Order {
		// The binding conflicts after the claim is written, so the old leader rolls back.
		order.Decision = new(*order.Decision)
		order.Version--
		return order
	}
	atEveryPause(t, stale, func(c *cluster.Cluster, order binder.Order) {
		carryOut(t, c.Client, withdrawn(order))
		carryOut(t, c.Client, decide(t, c, 2, order.Pod.Name, order.Pod.Name))
	}, wantRunning(t))
}

func TestPodsJoinOneClaimAtOnce(t *testing.T) {
	const pods = 20
	c := cluster.New(t)
	c.Create(claim("shared"), user("shared"))
	carryOut(t, c.Client, decide(t, c, 1, "shared", "shared"))
	var orders []binder.Order
	for i := range uint64(pods) {
		pod := user("shared")
		pod.Name = fmt.Sprint("p", i)
		c.Create(pod)
		orders = append(orders, decide(t, c, 2+i, pod.Name, "shared"))
	}
	var group sync.WaitGroup
	for _, order := range orders {
		group.Go(func() {
			if outcome := carryOut(t, c.Client, order); outcome.Result != eventlog.ResultDone {
				t.Errorf("the outcome is %+v", outcome)
			}
		})
	}
	group.Wait()
	if users := getClaim(t, c, "shared").Status.ReservedFor; len(users) != pods+1 {
		t.Errorf("the claim has %d users, want %d", len(users), pods+1)
	}
}

func TestReplacedClaimIsNotAllocated(t *testing.T) {
	c := cluster.New(t)
	c.Create(claim("p"), user("p"))
	order := decide(t, c, 1, "p", "p")
	c.Delete(claim("p"))
	c.Create(claim("p"))
	outcome := carryOut(t, c.Client, order)
	if now := getClaim(t, c, "p"); !strings.Contains(outcome.Error, "got deleted") || now.Status.Allocation != nil || len(now.Finalizers) > 0 {
		t.Errorf("the outcome is %+v, and the new claim %+v", outcome, now)
	}
}
