//go:build current

package current

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

const taintRule = `
apiVersion: resource.k8s.io/v1
kind: DeviceTaintRule
metadata: {name: overheated}
spec: {deviceSelector: {driver: gpu.example.com}, taint: {key: example.com/hot, effect: NoSchedule}}
`

// The harness verifies and replays the whole log when the test ends.
func TestTheAPIServerIsUpgradedUnderARunningBerth(t *testing.T) {
	oldest, newest := tools.DownloadedRelease, tools.NewestRelease()
	c := cluster.NewWith(t, cluster.Options{Release: oldest})
	berth := c.StartBerth(cluster.BerthOptions{})
	c.Create(cluster.Node("a", "4", "8Gi"), cluster.Pod("before", "1", "1Gi"), cluster.Pod("waiting", "6", "1Gi"))
	c.WaitBound("before")
	c.WaitPending("waiting", "Insufficient cpu")

	if err := c.ReplaceAPIServer(t.Context(), newest, nil); err != nil {
		t.Fatal(err)
	}
	// This pod is likely to arrive before Berth has noticed the upgrade.
	c.Create(cluster.Pod("during", "1", "1Gi"))
	c.WaitBound("during")
	waitForEpochs(c, berth.Log, oldest, newest)

	c.CreateYAML(taintRule)
	c.Eventually(func() error {
		logged := berth.Log.Run("log", "--kind", "DeviceTaintRule", "--type", "Observed", "-o", "json")
		if !strings.Contains(logged.Stdout, "example.com/hot") {
			return errors.Newf("the DeviceTaintRule is not in the log:\n%s%s", logged.Stdout, logged.Stderr)
		}
		return nil
	})
	c.Create(cluster.Node("b", "8", "8Gi"), cluster.Pod("after", "1", "1Gi"))
	c.WaitAllBound()

	waitForEpochs(c, berth.Log, oldest, newest)
	if !berth.Running() {
		t.Error("berth has exited")
	}
}

// waitForEpochs waits until the log has one Epoch of each of these releases, in this order, and no other.
func waitForEpochs(c *cluster.Cluster, log *cluster.Log, releases ...string) {
	c.Eventually(func() error {
		logged := log.Run("log", "--type", "Epoch", "-o", "json")
		var got []string
		for line := range strings.Lines(logged.Stdout) {
			var entry struct{ Epoch struct{ Release string } }
			if err := json.Unmarshal([]byte(line), &entry); err != nil {
				return errors.WithStack(err)
			}
			got = append(got, entry.Epoch.Release)
		}
		if !slices.Equal(got, releases) {
			return errors.Newf("the Epochs are of %v, want %v\n%s", got, releases, logged.Stderr)
		}
		return nil
	})
}
