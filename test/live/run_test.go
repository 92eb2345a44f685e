package live

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func waitEvent(t *testing.T, c *cluster.Cluster, pod, reason string) (found eventsv1.Event) {
	t.Helper()
	c.Eventually(func() error {
		list, err := c.Client.EventsV1().Events("default").List(t.Context(), metav1.ListOptions{FieldSelector: "regarding.name=" + pod + ",reason=" + reason})
		if err != nil || len(list.Items) == 0 {
			return errors.Newf("pod %s has no Event %s (%v)", pod, reason, err)
		}
		found = list.Items[0]
		return nil
	})
	return found
}

func TestAPodWaitsIsToldWhyAndIsBound(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("small", "1", "8Gi"))
	b := c.StartBerth(cluster.BerthOptions{})
	foreign := cluster.Pod("foreign", "0", "0")
	foreign.Spec.SchedulerName = "another"
	c.Create(foreign, cluster.Pod("p", "2", "1Gi"))

	message := c.WaitPending("p", "0/1 nodes are available: 1 Insufficient cpu.")
	if e := waitEvent(t, c, "p", "FailedScheduling"); e.Type != corev1.EventTypeWarning || !strings.HasPrefix(e.Note, message) {
		t.Errorf("the Event is a %s with %q, want a Warning with %q", e.Type, e.Note, message)
	}
	c.Create(cluster.Node("large", "4", "8Gi"))
	waitLogged(t, c, b, "p")

	events := eventsOf(t, b)
	slices.Reverse(events) // an earlier decision may have met a newer version of the pod
	i := slices.IndexFunc(events, func(e eventlog.Event) bool {
		d, ok := e.Body.(*eventlog.Decision)
		return ok && d.Action == eventlog.ActionBind && d.Node == "large"
	})
	if i < 0 {
		t.Fatal("the log has no decision for the binding")
	}
	log, err := stream.ReadDir(t.Context(), b.DataDir)
	must(t, err)
	defer log.Close()
	frame, err := eventlog.Locate(t.Context(), log, events[i].Seq)
	must(t, err)
	if got, want := c.GetPod("p").Annotations["berth/decision"], fmt.Sprintf("%d:%s", events[i].Seq, frame.Hash); got != want {
		t.Errorf("the annotation is %q, want %q", got, want)
	}
	e := waitEvent(t, c, "p", "Scheduled")
	if want := fmt.Sprintf("Successfully assigned default/p to large (decision %d)", events[i].Seq); e.Note != want || e.ReportingController != "default-scheduler" {
		t.Errorf("%s tells %q, want %q", e.ReportingController, e.Note, want)
	}
	if pod := c.GetPod("foreign"); pod.Spec.NodeName != "" || len(pod.Status.Conditions) > 0 {
		t.Errorf("another scheduler's pod was touched: %v", pod.Status.Conditions)
	}
	wantText(t, b.Output(), "schedulers=default-scheduler", "lease=none", b.DataDir)
}

func TestARestartLogsOnlyWhatDiffers(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "4", "8Gi"), cluster.Pod("kept", "1", "1Gi"), cluster.Pod("gone", "1", "1Gi"))
	b := c.StartBerth(cluster.BerthOptions{})
	waitLogged(t, c, b, "kept")
	waitLogged(t, c, b, "gone")
	must(t, b.Stop())
	before := len(eventsOf(t, b))

	c.Delete(cluster.Pod("gone", "1", "1Gi"))
	c.Create(cluster.Node("b", "4", "8Gi"))
	b.Start()
	b.WaitReady()
	// Heartbeats are what an idle cluster does. The node after them shows that they were seen.
	for second := range 20 {
		patch := fmt.Sprintf(`{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":"2030-01-01T00:00:%02dZ"}]}}`, second)
		_, err := c.Client.CoreV1().Nodes().PatchStatus(t.Context(), "a", []byte(patch))
		must(t, err)
	}
	c.Create(cluster.Node("c", "4", "8Gi"))
	waitMetric(t, c, b, `scheduler_cache_size{type="nodes"}`, 3)
	must(t, b.Stop())

	var got []string
	for _, e := range eventsOf(t, b)[before:] {
		if o, ok := e.Body.(*eventlog.Observed); ok {
			got = append(got, o.Op.String()+" "+o.Name)
		} else {
			got = append(got, e.Body.Type().String())
		}
	}
	slices.Sort(got) // the kinds are listed side by side
	if diff := cmp.Diff([]string{"Epoch", "Synced", "Tick", "added b", "added c", "deleted gone"}, got); diff != "" {
		t.Errorf("the second run logged (-want +got):\n%s", diff)
	}
}

func TestSIGTERMFinishesWhatIsDecided(t *testing.T) {
	c := cluster.New(t)
	objects := []runtime.Object{cluster.Node("a", "4", "8Gi")}
	for i := range 60 {
		objects = append(objects, cluster.Pod(fmt.Sprint("p", i), "0", "0"))
	}
	c.Create(objects...)
	b := c.StartBerth(cluster.BerthOptions{Config: "clientConnection: {qps: 20, burst: 25}"})
	c.WaitBound("p0")
	must(t, b.Stop())

	events, bound := eventsOf(t, b), 0
	for _, pod := range c.Pods() {
		if pod.Spec.NodeName != "" {
			bound++
		}
	}
	decisions, outcomes := len(bodiesOf[*eventlog.Decision](events)), len(bodiesOf[*eventlog.Outcome](events))
	if b.ExitCode() != 0 || decisions != bound || outcomes != bound {
		t.Errorf("exit status %d with %d decisions, %d outcomes and %d pods bound", b.ExitCode(), decisions, outcomes, bound)
	}
}

// gate is a way to a server that starts closed.
func gate(t *testing.T, c *cluster.Cluster, upstream string) *toxiproxy.Proxy {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(server, "gate", c.FreeAddr(), upstream)
	t.Cleanup(proxy.Stop)
	return proxy
}

func TestItWaitsForTheLogAndTheAPIServer(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "4", "8Gi"), cluster.Pod("p", "1", "1Gi"))
	nats := c.StartNATS(1, "")
	nats.Servers[0].Kill()
	api := gate(t, c, strings.Trim(strings.TrimPrefix(c.Config.Host, "https://"), "/"))
	via, err := c.Via(api.Listen)
	must(t, err)
	b := c.StartBerth(cluster.BerthOptions{NATSURL: nats.URL(), Kubeconfig: via.Kubeconfig})
	stopsCleanly := func() {
		t.Helper()
		if must(t, b.Stop()); b.ExitCode() != 0 {
			t.Errorf("SIGTERM during the wait gave exit status %d", b.ExitCode())
		}
		b.Start()
	}

	b.WaitOutput("waiting for the log")
	wantText(t, get(t, "http://"+b.Addr+"/readyz", "", http.StatusServiceUnavailable), "log: waiting for")
	stopsCleanly()
	nats.Servers[0].Start()
	b.WaitOutput("waiting for the API server to say")
	wantText(t, get(t, "http://"+b.Addr+"/readyz", "", http.StatusServiceUnavailable), "cluster: ")
	stopsCleanly()
	must(t, api.Start())
	b.WaitReady()
	c.WaitBound("p")
}

func TestADirectoryInUseIsRefused(t *testing.T) {
	c := cluster.New(t)
	first := c.StartBerth(cluster.BerthOptions{})
	second := c.NewBerth(cluster.BerthOptions{})
	second.Spec.Args, second.Log.Unverifiable = first.Spec.Args, true // its port too
	refused(t, second, first.DataDir, "in use by another berth")
	c.Create(cluster.Node("a", "4", "8Gi"), cluster.Pod("p", "1", "1Gi"))
	c.WaitBound("p")
}

func TestLogsThatAreNotItsOwnAreRefused(t *testing.T) {
	c := cluster.New(t)
	b := c.StartBerth(cluster.BerthOptions{})
	b.WaitReady()
	must(t, b.Stop())
	before := len(eventsOf(t, b))

	other := cluster.NewWith(t, cluster.Options{})
	refused(t, c.NewBerth(cluster.BerthOptions{DataDir: b.DataDir, Kubeconfig: other.Kubeconfig}), "belongs to another cluster", "hint: Check the kubeconfig")
	if after := len(eventsOf(t, b)); after != before {
		t.Errorf("the refused runs logged %d events", after-before)
	}

	simulated := filepath.Join(c.TempDir(), "data")
	if result := runBerth(t, "simulate", "-f", c.WriteFile("node.yaml", "{apiVersion: v1, kind: Node, metadata: {name: a}}"), "--data-dir", simulated); result.Code != 0 {
		t.Fatal(result.Stderr)
	}
	refused(t, c.NewBerth(cluster.BerthOptions{DataDir: simulated}), "written by berth simulate")
}

func TestADamagedLogStopsIt(t *testing.T) {
	c := cluster.New(t)
	b := c.StartBerth(cluster.BerthOptions{})
	b.WaitReady()
	must(t, b.Stop())
	block := filepath.Join(b.DataDir, "log/jetstream/$G/streams/BERTH/msgs/1.blk")
	data, err := os.ReadFile(block)
	must(t, err)
	data[len(data)/2] ^= 1
	must(t, os.WriteFile(block, data, 0o600))

	b.Log.Unverifiable = true
	refused(t, b, "damaged at frame", "berth repair")
	after, err := os.ReadFile(block)
	if must(t, err); !bytes.Equal(after, data) {
		t.Error("the refused run changed the damaged file")
	}
}
