package live

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const recording = "berth_shadow_recording"

// waitModes waits until the log's Epochs have these modes.
func waitModes(t *testing.T, c *cluster.Cluster, b *cluster.Berth, want string) {
	t.Helper()
	c.Eventually(func() error {
		var modes []string
		for _, epoch := range bodiesOf[*eventlog.Epoch](eventsOf(t, b)) {
			modes = append(modes, epoch.Mode.String())
		}
		if got := strings.Join(modes, " "); got != want {
			return errors.Newf("the Epochs are %q, want %q", got, want)
		}
		return nil
	})
}

func TestOneLogGoesFromShadowToSchedulerAndBack(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "8", "8Gi"))
	peer := c.StartKubeScheduler(longLease)
	c.Create(cluster.Pod("before", "1", "1Gi"))
	c.WaitBound("before")
	b := c.StartBerth(cluster.BerthOptions{Config: longLease})
	place := func(name string, wantBerth bool) {
		t.Helper()
		c.Create(cluster.Pod(name, "1", "1Gi"))
		waitLogged(t, c, b, name)
		if _, byBerth := c.GetPod(name).Annotations["berth/decision"]; byBerth != wantBerth {
			t.Errorf("pod %s was bound by Berth: %v", name, byBerth)
		}
	}
	b.WaitReady()
	wantText(t, b.Output(), "standing by", "recording as a shadow")
	place("watched", false)
	if metric(t, b, leading) != 0 || metric(t, b, recording) != 1 {
		t.Error("a replica that waits must count as a shadow, and not as a leader")
	}

	must(t, peer.Stop())
	place("scheduled", true)
	if metric(t, b, leading) != 1 || metric(t, b, recording) != 0 {
		t.Error("a leader must not count as a shadow")
	}

	must(t, b.Stop())
	peer.Start()
	c.Create(cluster.Pod("between", "1", "1Gi"))
	c.WaitBound("between")
	b.Start()
	b.WaitReady()
	place("watched-again", false)
	must(t, peer.Stop())
	place("scheduled-again", true)

	must(t, b.Stop())
	peer.Start()
	b.Spec.Args = append(b.Spec.Args, "--shadow")
	b.Start()
	b.WaitReady()
	place("only-watched", false)
	waitModes(t, c, b, "shadow live shadow live shadow")
	if s := shadowOf(t, b, 0); s.Bindings != 3 || s.Top != 3 {
		t.Errorf("%d of %d bindings agree, want all 3", s.Top, s.Bindings)
	}
}

func TestOneOfTheWaitingReplicasRecordsASharedLog(t *testing.T) {
	const lease = "leaderElection: {leaseDuration: 2s, renewDeadline: 1500ms, retryPeriod: 100ms}"
	c := cluster.New(t)
	c.Create(cluster.Node("a", "8", "8Gi"))
	peer := c.StartKubeScheduler(longLease)
	c.Create(cluster.Pod("before", "1", "1Gi"))
	c.WaitBound("before")
	options := cluster.BerthOptions{Config: lease, NATSURL: c.StartNATS(1, "").URL()}
	first := c.StartBerth(options)
	waitMetric(t, c, first, recording, 1)
	second := c.StartBerth(options)
	second.WaitReady()

	// So many heartbeats take longer than the lease, and the cluster is quiet meanwhile.
	ticks := func() int { return len(bodiesOf[*eventlog.Tick](eventsOf(t, first))) }
	enough := ticks() + 6
	c.Eventually(func() error {
		if got := ticks(); got < enough {
			return errors.Newf("%d of %d heartbeats", got, enough)
		}
		return nil
	})
	waitModes(t, c, first, "shadow")

	// A shadow that hangs is replaced, and stands by when it wakes.
	first.Signal(syscall.SIGSTOP)
	waitMetric(t, c, second, recording, 1)
	first.Signal(syscall.SIGCONT)
	first.WaitOutput("another replica writes the log now")
	first.WaitReady()
	waitModes(t, c, first, "shadow shadow")

	// The lease goes to the replica that follows, while the shadow has ever more to log.
	second.Signal(syscall.SIGSTOP)
	must(t, peer.Stop())
	waitMetric(t, c, first, leading, 1)
	second.Signal(syscall.SIGCONT)
	for i := range 5 {
		c.Create(cluster.Pod(fmt.Sprint("p", i), "1", "1Gi"))
	}
	c.WaitAllBound()
	waitMetric(t, c, second, recording, 0)
	second.WaitReady()
	if fenced := metric(t, first, "berth_fenced_total") + metric(t, second, "berth_fenced_total"); fenced != 0 {
		t.Errorf("a shadow's end counted as a fenced leader %v times", fenced)
	}

	options.Shadow = true
	refused(t, c.NewBerth(options), "may still run", "Stop that scheduler cleanly")
	must(t, second.Stop())
	must(t, first.Stop())
	c.StartBerth(options).WaitReady()
}

func TestALeaderKeepsTheLeaseWhenAShadowFencesIt(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "8", "8Gi"))
	url := c.StartNATS(1, "").URL()
	leader := c.StartBerth(cluster.BerthOptions{Config: longLease, NATSURL: url})
	leader.WaitReady()
	holder := holderOf(t, c, "leases")

	// This one reads another lease, as if its news of the real one were old.
	c.CreateYAML(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: other, namespace: kube-system}, spec: {holderIdentity: someone, leaseDurationSeconds: 3600}}`)
	late := c.StartBerth(cluster.BerthOptions{Config: longLease, NATSURL: url, Args: []string{"--leader-elect-resource-name=other"}})
	waitModes(t, c, leader, "live shadow")
	must(t, late.Stop())

	c.Create(cluster.Pod("p", "1", "1Gi"))
	c.WaitBound("p")
	waitModes(t, c, leader, "live shadow live")
	if strings.Contains(leader.Output(), "released the lease") || holderOf(t, c, "leases") != holder {
		t.Error("the leader gave the lease up")
	}
}
