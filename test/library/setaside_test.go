package library

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/plugin"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// faulty is a Score plugin that misbehaves for pods with the label "fault".
type faulty struct {
	release chan struct{}
	faults  atomic.Int32
}

// brokenError panics when it is read, which is outside the guard around a plugin's own call.
type brokenError struct{ text *string }

func (e brokenError) Error() string { return *e.text }

func (f *faulty) Score(_ plugin.View, pod plugin.Pod, _ plugin.Node) (int64, error) {
	switch fault, _ := pod.Label("fault"); fault {
	case "hang":
		f.faults.Add(1)
		<-f.release
	case "panic":
		f.faults.Add(1)
		return 0, brokenError{}
	}
	return 0, nil
}

func TestAPodWhoseAttemptHangsOrPanicsIsSetAside(t *testing.T) {
	c := cluster.New(t)
	f := &faulty{release: make(chan struct{})}
	defer close(f.release)
	p := newProgram(t, c, scheduler.Registry{}.With(plugin.Define("Faulty", func(struct{}) (*faulty, error) { return f, nil })), "")
	p.Serving.Address = c.FreeAddr()
	c.Create(cluster.Node("a", "4", "8Gi"), cluster.Node("b", "4", "8Gi"))
	c.Create(cluster.Pod("hangs", "100m", "", "fault=hang"))
	for i := range 3 {
		replica := cluster.Pod(fmt.Sprint("panics-", i), "100m", "", "fault=panic")
		replica.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "panics", UID: "1", Controller: new(true)}}
		c.Create(replica)
	}
	c.Create(cluster.Pod("plain", "100m", ""))
	p.start()

	c.WaitBound("plain")
	c.WaitPending("hangs", "set this pod aside, because an attempt to schedule it took more than 10s")
	for i := range 3 {
		c.WaitPending(fmt.Sprint("panics-", i), "ended in a panic")
	}
	if reason := c.GetPod("hangs").Status.Conditions[0].Reason; reason != corev1.PodReasonSchedulerError {
		t.Errorf("the condition has the reason %s", reason)
	}

	p.stop()
	p.start()
	c.Create(cluster.Pod("later", "100m", ""))
	c.WaitBound("later")
	if faults := f.faults.Load(); faults != 2 {
		t.Errorf("the plugin met %d faults, want one for the lone pod and one for the replicas, and none after the restart", faults)
	}
	const series = `berth_pod_set_aside{namespace="default",pod="hangs"} 1`
	waitMetrics(t, c, p, func(metrics string) bool { return strings.Contains(metrics, series) })

	c.Kubectl("label", "pod", "hangs", "fault-")
	c.WaitBound("hangs")
	waitMetrics(t, c, p, func(metrics string) bool {
		return !strings.Contains(metrics, series) && strings.Contains(metrics, `pod="panics-2"`)
	})
}

func waitMetrics(t *testing.T, c *cluster.Cluster, p *program, wanted func(string) bool) {
	t.Helper()
	c.Eventually(func() error {
		response, err := http.Get("http://" + p.Serving.Address + "/metrics")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		metrics, err := io.ReadAll(response.Body)
		if err == nil && !wanted(string(metrics)) {
			return errors.New("the metrics are not as wanted")
		}
		return err
	})
}
