package live

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const (
	// With this lease, a takeover within a test's patience is never by expiry.
	longLease  = "leaderElection: {leaseDuration: 1h, renewDeadline: 1m, retryPeriod: 100ms}"
	shortLease = "leaderElection: {leaseDuration: 4s, renewDeadline: 3s, retryPeriod: 100ms}"

	leading = `leader_election_master_status{name="kube-scheduler"}`
)

func holderOf(t *testing.T, c *cluster.Cluster, kind string) string {
	t.Helper()
	if kind == "leases" {
		return c.Kubectl("get", "lease/kube-scheduler", "-n", "kube-system", "-o", "jsonpath={.spec.holderIdentity}")
	}
	var object metav1.PartialObjectMetadata
	raw, err := c.Client.CoreV1().RESTClient().Get().Namespace("kube-system").Resource(kind).Name("kube-scheduler").SetHeader("Accept", "application/json").DoRaw(t.Context())
	must(t, err)
	must(t, json.Unmarshal(raw, &object))
	var record resourcelock.LeaderElectionRecord
	must(t, json.Unmarshal([]byte(object.Annotations[resourcelock.LeaderElectionRecordAnnotationKey]), &record))
	return record.HolderIdentity
}

// hand gives the lease to a holder, or frees it.
func hand(t testing.TB, c *cluster.Cluster, holder string) {
	t.Helper()
	_, err := c.Client.CoordinationV1().Leases("kube-system").Patch(t.Context(), "kube-scheduler", types.MergePatchType,
		fmt.Appendf(nil, `{"spec":{"holderIdentity":%q}}`, holder), metav1.PatchOptions{})
	must(t, err)
}

func TestEachKindOfLockIsHeldHandedOverAndReleased(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "4", "8Gi"))
	nats := c.StartNATS(1, "")
	for _, kind := range []string{"leases", "configmaps", "endpoints"} {
		options := cluster.BerthOptions{Config: longLease, NATSURL: nats.URL(), Args: []string{"--leader-elect-resource-lock", kind}}
		leader := c.StartBerth(options)
		leader.WaitReady()
		standby := c.StartBerth(options)
		standby.WaitReady()
		first := holderOf(t, c, kind)
		if first == "" || metric(t, leader, leading) != 1 || metric(t, standby, leading) != 0 {
			t.Fatalf("%s: the first replica does not lead alone; the holder is %q", kind, first)
		}
		must(t, leader.Stop())
		c.Create(cluster.Pod(kind, "0", "0"))
		c.WaitBound(kind)
		if second := holderOf(t, c, kind); second == first || second == "" {
			t.Errorf("%s: %q holds the lock after %q", kind, second, first)
		}
		must(t, standby.Stop())
		if last := holderOf(t, c, kind); last != "" {
			t.Errorf("%s: %q holds the lock after SIGTERM", kind, last)
		}
		if n := strings.Count(standby.Output(), "the API server warns"); n > 1 {
			t.Errorf("%s: %d warnings from the API server were logged", kind, n)
		}
	}
}

func TestAGracefulFailoverOnThreeServers(t *testing.T) {
	const pods = 100
	c := cluster.New(t)
	c.Create(cluster.Node("a", "50", "1Ti"), cluster.Node("b", "50", "1Ti"))
	options := cluster.BerthOptions{Config: longLease, NATSURL: c.StartNATS(3, "").URL()}
	leader := c.StartBerth(options)
	leader.WaitReady()
	standby := c.StartBerth(options)
	standby.WaitReady()
	for i := range pods {
		c.Create(cluster.Pod(fmt.Sprint("p", i), "1", "1Gi"))
		if i == pods/2 {
			if got := get(t, "http://"+standby.Addr+"/metrics/resources", "", http.StatusOK); got != "" {
				t.Errorf("a standby serves resources:\n%s", got)
			}
			c.WaitBound("p0")
			leader.Signal(syscall.SIGTERM)
		}
	}
	c.WaitAllBound()

	events := eventsOf(t, standby)
	binds := slices.DeleteFunc(bodiesOf[*eventlog.Decision](events), func(d *eventlog.Decision) bool { return d.Action != eventlog.ActionBind })
	if epochs := len(bodiesOf[*eventlog.Epoch](events)); epochs != 2 || len(binds) != pods || leader.WaitExit() != 0 {
		t.Errorf("%d Epochs and %d decisions to bind, want 2 and %d; the leader's exit status is %d", epochs, len(binds), pods, leader.ExitCode())
	}
	wantText(t, standby.Output(), "openDecisions=0")
}

func TestALeaseIsSharedOnlyWithItsLog(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "4", "8Gi"))
	first := c.StartBerth(cluster.BerthOptions{Config: longLease})
	first.WaitReady()
	second := c.NewBerth(cluster.BerthOptions{Config: shortLease})
	refused(t, second, "writes another log", "--nats-url")

	// A restart on the same directory does not wait for its own dead process.
	first.Kill()
	first.Spec.Args = append(first.Spec.Args, "--leader-elect-lease-duration=4s", "--leader-elect-renew-deadline=3s")
	first.Start()
	c.Create(cluster.Pod("after-restart", "1", "1Gi"))
	c.WaitBound("after-restart")

	// A holder that is gone for good locks nobody out.
	first.Kill()
	second.Start()
	c.Create(cluster.Pod("after-loss", "1", "1Gi"))
	c.WaitBound("after-loss")
}

func TestALeaderThatLosesTheLeaseStandsByAndLeadsAgain(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "4", "8Gi"))
	b := c.StartBerth(cluster.BerthOptions{Config: longLease})
	b.WaitReady()
	hand(t, c, "someone")
	b.WaitOutput("lost the lease")
	c.Create(cluster.Pod("p", "1", "1Gi"))
	b.WaitOutput("holder=someone")
	if metric(t, b, leading) != 0 || c.GetPod("p").Spec.NodeName != "" {
		t.Error("it went on without the lease")
	}
	b.WaitReady()
	hand(t, c, "")
	c.WaitBound("p")
	waitModes(t, c, b, "live shadow live")
}

func TestAFencedWriterExitsOrCampaignsAgain(t *testing.T) {
	c := cluster.New(t)
	url := c.StartNATS(1, "").URL()
	elected := c.StartBerth(cluster.BerthOptions{Config: longLease, NATSURL: url})
	elected.WaitReady()
	rival := c.StartBerth(cluster.BerthOptions{NATSURL: url})
	rival.WaitReady()

	// Each learns of the other at its next append.
	nodes := 0
	c.Eventually(func() error {
		nodes++
		if c.Create(cluster.Node(fmt.Sprint("n", nodes), "1", "1Gi")); rival.Running() {
			return errors.New("the writer with no election is still running")
		}
		return nil
	})
	wantText(t, rival.Output(), "fenced", "hint: Another process writes this log")
	c.Create(cluster.Pod("p", "1", "1Gi"))
	c.WaitBound("p")
	if fenced := metric(t, elected, "berth_fenced_total"); fenced < 1 || rival.ExitCode() != 2 {
		t.Errorf("the elected writer was fenced %v times, and the other's exit status is %d", fenced, rival.ExitCode())
	}
}

func TestALeaderThatIsCutOffFromTheLogMakesWay(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "4", "8Gi"))
	nats := c.StartNATS(1, "")
	line := gate(t, c, nats.Addrs[0])
	must(t, line.Start())
	leader := c.StartBerth(cluster.BerthOptions{Config: shortLease, NATSURL: "nats://" + line.Listen})
	leader.Log.From = nats.URL()
	leader.WaitReady()
	c.StartBerth(cluster.BerthOptions{Config: shortLease, NATSURL: nats.URL()}).WaitReady()

	line.Stop()
	c.Create(cluster.Pod("p", "1", "1Gi"))
	c.WaitBound("p")
	leader.WaitOutput("lost the lease")
	if metric(t, leader, "berth_ready") != 0 {
		t.Error("berth_ready is not 0 without the log")
	}
	must(t, line.Start())
	leader.WaitReady()
	if metric(t, leader, "berth_ready") != 1 {
		t.Error("berth_ready is not 1 on a standby")
	}
}
