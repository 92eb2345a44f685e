package live

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// verifyCluster runs `berth verify --cluster` on a log.
func verifyCluster(t *testing.T, c *cluster.Cluster, from string) replay.Verification {
	t.Helper()
	run := runBerth(t, "verify", "--cluster", "--kubeconfig", c.Kubeconfig, "--from", from, "-o", "json")
	var result replay.Verification
	if err := json.Unmarshal([]byte(run.Stdout), &result); err != nil {
		t.Fatalf("%v:\n%s%s", err, run.Stdout, run.Stderr)
	}
	return result
}

func TestVerifyClusterAfterStartingAfresh(t *testing.T) {
	const earlier = 12 // enough for their decisions' numbers to lie before, within and after the new log's
	c := cluster.New(t)
	place := func(b *cluster.Berth, name string) {
		c.Create(cluster.Pod(name, "100m", "64Mi"))
		waitLogged(t, c, b, name)
	}
	wantSound := func(from string, want replay.AnchorCounts) {
		t.Helper()
		result := verifyCluster(t, c, from)
		if !result.OK {
			t.Fatalf("a sound log does not verify: %s", result.Problem.Message)
		}
		if *result.Anchors != want {
			t.Errorf("the annotations count as %+v, want %+v", *result.Anchors, want)
		}
	}
	wantBlamed := func(what, from, pod string) {
		t.Helper()
		result := verifyCluster(t, c, from)
		if result.OK {
			t.Fatalf("%s verifies", what)
		}
		wantText(t, result.Problem.Message, "default/"+pod)
	}

	c.Create(cluster.Node("n", "8", "8Gi"))
	former := c.StartBerth(cluster.BerthOptions{})
	for i := range earlier {
		place(former, fmt.Sprint("earlier-", i))
	}
	c.Kubectl("patch", "pod", "earlier-0", "--subresource=status", "--patch", `{"status": {"phase": "Succeeded"}}`)
	must(t, former.Stop())

	fresh := c.StartBerth(cluster.BerthOptions{})
	place(fresh, "first")
	must(t, fresh.Stop())
	cut := filepath.Join(c.TempDir(), "cut")
	must(t, os.CopyFS(cut, os.DirFS(fresh.DataDir)))
	fresh.Start()
	place(fresh, "second")
	must(t, fresh.Stop())

	wantSound(fresh.DataDir, replay.AnchorCounts{Matched: 2, Outside: earlier, Earlier: earlier})
	wantText(t, runBerth(t, "verify", "--cluster", "--kubeconfig", c.Kubeconfig, "--from", fresh.DataDir).Stdout,
		fmt.Sprint(earlier, " of those were bound by an earlier log"))
	wantBlamed("the former log", former.DataDir, "first")
	wantBlamed("a log without its tail", cut, "second")

	// A scheduler that goes on from the cut sees the pod on its node, and that must not excuse the lost decision.
	resumed := c.StartBerth(cluster.BerthOptions{DataDir: cut})
	resumed.WaitReady()
	must(t, resumed.Stop())
	wantBlamed("a log that goes on after its tail was cut", cut, "second")

	shadow := c.StartBerth(cluster.BerthOptions{Shadow: true})
	shadow.WaitReady()
	wantBlamed("a shadow's log", shadow.DataDir, "earlier-")
}
