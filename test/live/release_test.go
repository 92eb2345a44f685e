package live

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// disguise is a proxy that makes the real API server pass for another release.
type disguise struct {
	kubeconfig  string
	version     atomic.Pointer[version.Info] // nil for the server's own
	hideDevices atomic.Bool                  // whether resource.k8s.io looks absent
}

func newDisguise(t *testing.T, c *cluster.Cluster) *disguise {
	target, err := url.Parse(c.Config.Host)
	must(t, err)
	api := httputil.NewSingleHostReverseProxy(target)
	api.ErrorLog = log.New(io.Discard, "", 0)
	api.Transport, err = rest.TransportFor(c.Config)
	must(t, err)
	d := &disguise{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info := d.version.Load()
		switch {
		case r.URL.Path == "/version" && info != nil:
			_ = json.NewEncoder(w).Encode(info) // Berth asks again if it gets no answer.
		case strings.HasPrefix(r.URL.Path, "/apis/resource.k8s.io/") && d.hideDevices.Load():
			http.NotFound(w, r)
		default:
			api.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() {
		_ = server.Config.Close() // This ends the watches, for which Close would wait.
		server.Close()
	})
	identity, err := cluster.NewIdentity(c.TempDir(), &rest.Config{Host: server.URL})
	must(t, err)
	d.kubeconfig = identity.Kubeconfig
	return d
}

func TestTheRulesFollowTheAPIServer(t *testing.T) {
	c := cluster.New(t)
	server := newDisguise(t, c)
	server.version.Store(&version.Info{Major: "1", Minor: "35+", GitVersion: "v1.35.2-gke.100"})
	server.hideDevices.Store(true)
	c.Create(cluster.Node("a", "4", "8Gi"))
	c.CreateYAML("{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}")
	options := cluster.BerthOptions{Kubeconfig: server.kubeconfig, Config: "leaderElection: {leaderElect: true}", NATSURL: c.StartNATS(3, "").URL()}
	leader := c.StartBerth(options)
	leader.WaitReady()
	standby := c.StartBerth(options)
	standby.WaitReady()
	waitForEpochs := func(want ...string) {
		t.Helper()
		c.Eventually(func() error {
			var got []string
			for _, epoch := range bodiesOf[*eventlog.Epoch](eventsOf(t, leader)) {
				got = append(got, epoch.Release)
			}
			if !slices.Equal(got, want) {
				return errors.Newf("the Epochs have the releases %v", got)
			}
			return nil
		})
		leader.WaitReady()
	}
	waitForEpochs("1.35")

	server.hideDevices.Store(false)
	server.version.Store(&version.Info{Major: "1", Minor: "99"})
	for _, b := range []*cluster.Berth{leader, standby} {
		b.WaitOutput("Kubernetes 1.99 is outside the range")
		waitMetric(t, c, b, "berth_kubernetes_unsupported", 1)
		waitMetric(t, c, b, `berth_kubernetes_info{release="1.37",server="1.99",source="api-server"}`, 1)
	}
	waitForEpochs("1.35", "1.37")
	events := eventsOf(t, leader)
	class := slices.IndexFunc(events, func(e eventlog.Event) bool {
		observed, ok := e.Body.(*eventlog.Observed)
		return ok && observed.Kind == eventlog.KindDeviceClass
	})
	if class < 0 || len(bodiesOf[*eventlog.Synced](events[class:])) == 0 {
		t.Error("the kind that is newly served was not listed before the new Epoch began to decide")
	}
	c.Create(cluster.Pod("p", "1", ""))
	c.WaitBound("p")

	server.version.Store(&version.Info{Major: "1", Minor: "37", EmulationMajor: "1", EmulationMinor: "34"})
	waitForEpochs("1.35", "1.37", "1.34")
	waitMetric(t, c, leader, "berth_kubernetes_unsupported", 0)
	c.Create(cluster.Pod("q", "1", ""))
	c.WaitBound("q")
	wantText(t, leader.Log.Run("verify").Stdout, "The log verifies", "Kubernetes 1.34: the log names it, and 1.35 and 1.37 for other Epochs")
	wantText(t, runBerth(t, "explain", "p", "--from", "cluster", "--kubeconfig", server.kubeconfig).Stdout, "the API server is 1.37 and emulates 1.34")
	must(t, standby.Stop())
	must(t, leader.Stop())
}

func TestTheFlagWinsOverTheAPIServer(t *testing.T) {
	c := cluster.New(t)
	info, err := c.Client.Discovery().ServerVersion()
	must(t, err)
	own := info.Major + "." + strings.TrimSuffix(info.Minor, "+")
	wantText(t, runBerth(t, "simulate", "--from", "cluster", "--kubeconfig", c.Kubeconfig).Stdout, "Kubernetes "+own+": the API server is "+own)

	b := c.StartBerth(cluster.BerthOptions{Args: []string{"--kubernetes", "1.35", "--feature-gates", "InPlacePodVerticalScaling=false"}})
	b.WaitReady()
	b.WaitOutput("--kubernetes 1.35 is not the cluster's release")
	pod := cluster.Pod("p", "1", "")
	device := corev1.ResourceList{"deviceclass.resource.kubernetes.io/gpu": resource.MustParse("1")}
	pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: device, Limits: device}
	c.Create(pod)
	b.WaitOutput("Pod default/p has a request for a device class, which the rules of Kubernetes 1.35 do not read; those of --kubernetes 1.36 do")
	b.WaitOutput("cannot be turned off from Kubernetes 1.35")
	wantText(t, b.Log.Run("verify").Stdout, "Kubernetes 1.35: the log names it.")
}
