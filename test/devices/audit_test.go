package devices

import (
	"slices"
	"testing"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// audit reads every version of every claim from the API server's watch, so it
// sees a device that is given twice even for a moment.
type audit struct {
	t       testing.TB
	cluster *cluster.Cluster
	watch   watch.Interface
	version uint64
	devices map[string][]string // by claim
	granted int                 // allocations so far
}

func startAudit(t testing.TB, c *cluster.Cluster) *audit {
	claims := c.Client.ResourceV1().ResourceClaims("")
	list, err := claims.List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	w, err := claims.Watch(t.Context(), metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Stop)
	a := &audit{t: t, cluster: c, watch: w, devices: map[string][]string{}}
	for i := range list.Items {
		a.see(&list.Items[i], false)
	}
	return a
}

// until reads on until that many allocations have been written.
func (a *audit) until(granted int) {
	a.t.Helper()
	a.read(func() bool { return a.granted >= granted })
}

func (a *audit) read(done func() bool) {
	a.t.Helper()
	patience := time.After(cluster.Patience)
	for !done() {
		select {
		case event := <-a.watch.ResultChan():
			claim, ok := event.Object.(*resourcev1.ResourceClaim)
			if !ok {
				a.t.Fatalf("the watch of claims ended: %+v", event.Object)
			}
			a.see(claim, event.Type == watch.Deleted)
		case <-patience:
			a.t.Fatalf("still waiting after %d allocations", a.granted)
		}
	}
}

func (a *audit) see(claim *resourcev1.ResourceClaim, deleted bool) {
	_, version := refTo(claim)
	a.version = max(a.version, version)
	_, had := a.devices[claim.Name]
	delete(a.devices, claim.Name)
	if deleted || claim.Status.Allocation == nil {
		return
	}
	if !had {
		a.granted++
	}
	for _, result := range claim.Status.Allocation.Devices.Results {
		device := result.Pool + "/" + result.Device
		for other, devices := range a.devices {
			if slices.Contains(devices, device) {
				a.t.Errorf("at version %d, claims %s and %s both have %s", a.version, other, claim.Name, device)
			}
		}
		a.devices[claim.Name] = append(a.devices[claim.Name], device)
	}
}

// finish reads up to the present, and checks that each bound pod has its claim.
func (a *audit) finish() {
	a.t.Helper()
	pods := a.cluster.Pods()
	list, err := a.cluster.Client.ResourceV1().ResourceClaims("").List(a.t.Context(), metav1.ListOptions{})
	if err != nil {
		a.t.Fatal(err)
	}
	claims, newest := map[string]resourcev1.ResourceClaim{}, uint64(0)
	for _, claim := range list.Items {
		_, version := refTo(&claim)
		claims[claim.Name], newest = claim, max(newest, version)
	}
	a.read(func() bool { return a.version >= newest })
	for _, pod := range pods {
		if pod.Spec.NodeName == "" {
			continue
		}
		switch claim := claims[pod.Name]; {
		case claim.Status.Allocation == nil || claim.Status.Allocation.Devices.Results[0].Pool != pod.Spec.NodeName:
			a.t.Errorf("pod %s is on %s, and its claim has %v", pod.Name, pod.Spec.NodeName, claim.Status.Allocation)
		case len(claim.Status.ReservedFor) != 1 || claim.Status.ReservedFor[0].UID != pod.UID:
			a.t.Errorf("the claim of pod %s is reserved for %v", pod.Name, claim.Status.ReservedFor)
		case !slices.Contains(claim.Finalizers, resourcev1.Finalizer):
			a.t.Errorf("the claim of pod %s has no finalizer", pod.Name)
		}
	}
}
