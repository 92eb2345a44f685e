// Package whatif tests state, diff, replay and shadow on the logs of a real cluster.
package whatif

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

func TestMain(m *testing.M) { cluster.Main(m) }

const (
	packing = `{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration,
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]}`
	probe = "{apiVersion: v1, kind: Pod, metadata: {name: probe}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}"
)

func expect(t *testing.T, r process.Result, status int, texts ...string) {
	t.Helper()
	t.Log(r.Stdout)
	for _, text := range texts {
		if r.Code != status || !strings.Contains(r.Stdout, text) {
			t.Fatalf("status %d, want %d and %q in the above\n%s", r.Code, status, text, r.Stderr)
		}
	}
}

// logged waits until a command's output shows that the log has caught up.
func logged(c *cluster.Cluster, b *cluster.Berth, text string, args ...string) {
	c.Eventually(func() error {
		if r := b.Log.Run(args...); !strings.Contains(r.Stdout, text) {
			return errors.Newf("no %q in %s%s", text, r.Stdout, r.Stderr)
		}
		return nil
	})
}

func TestLookingBackOnARealRun(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "4", "8Gi"), cluster.Node("b", "4", "8Gi"))
	b := c.StartBerth(cluster.BerthOptions{})
	b.WaitReady()
	for _, name := range []string{"one", "two"} {
		c.Create(cluster.Pod(name, "1", "2Gi"))
		c.WaitBound(name)
	}
	c.Create(cluster.Pod("big", "4", "1Gi"))
	c.WaitPending("big", "Insufficient cpu")
	var before int
	if _, err := fmt.Sscanf(b.Log.Run("state").Stdout, "At event %d", &before); err != nil {
		t.Fatal(err)
	}
	// Managed fields have whole seconds. Within one, the name that sorts last counts as the latest.
	c.Kubectl("taint", "node", "b", "soon=yes:PreferNoSchedule", "--field-manager", "admin")
	logged(c, b, "soon=yes", "state", "nodes")
	expect(t, b.Log.Run("diff", fmt.Sprint(before), "--kind", "node"), 0, "~ Node b", "spec.taints[soon:PreferNoSchedule]: <none> ->", "by admin")
	expect(t, b.Log.Run("diff", "1", "--kind", "pod"), 0, "spec.nodeName: <none> -> b", "by Berth's decision")
	expect(t, b.Log.Run("state"), 0, "2 nodes, 2 pods placed, 1 pending", "1/4 (25%)", "2 Insufficient cpu")

	other := c.WriteFile("packing.yaml", packing)
	expect(t, b.Log.Run("replay", "--closed-loop"), 0, "No difference")
	expect(t, b.Log.Run("replay", "--config", other), 1, "1 of 3 decisions would differ")
	expect(t, b.Log.Run("replay", "--config", other, "--closed-loop"), 1, "1 pod moved, 0 left pending (recorded: 1)", "Would get a node (1)")

	pod, then := c.WriteFile("probe.yaml", probe), c.WriteFile("then.yaml", b.Log.Run("state", "-o", "yaml").Stdout)
	fromLog := b.Log.Run("fit", "-f", pod, "-o", "json")
	expect(t, fromLog, 0, `"node": "a"`)
	verdicts, _, _ := strings.Cut(fromLog.Stdout, `"profile"`)
	for _, from := range []string{"cluster", then} {
		log := *b.Log
		log.From, log.Args = from, []string{"--kubeconfig", c.Kubeconfig}
		expect(t, log.Run("fit", "-f", pod, "-o", "json"), 0, verdicts)
		expect(t, log.Run("state"), 0, "2 nodes, 2 pods placed, 1 pending", "1/4 (25%)")
		expect(t, log.Run("simulate", "-f", pod, "-o", "json"), 0, `"default/probe": "a"`, `"unschedulable": 1`)
	}
}

func TestShadowOfKubeScheduler(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "4", "8Gi"), cluster.Node("b", "4", "8Gi"))
	b := c.StartBerth(cluster.BerthOptions{Shadow: true})
	b.WaitReady()
	c.StartKubeScheduler("profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]")
	for _, name := range []string{"one", "two"} {
		c.Create(cluster.Pod(name, "1", "2Gi"))
		c.WaitBound(name)
	}
	logged(c, b, "of 2 bindings", "shadow")
	expect(t, b.Log.Run("shadow"), 1, "Real difference: NodeResourcesFit", "50% agreement", "default/two", "lower")
	expect(t, b.Log.Run("replay", "--config", c.WriteFile("packing.yaml", packing)), 0, "No difference in 2 bindings")
	expect(t, b.Log.Run("replay", "--closed-loop"), 1, "1 pod moved")
}
