package library

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

func TestTheExampleBuild(t *testing.T) {
	const watts = "example.com/watts"
	pod := func(name, draw string) *corev1.Pod { return annotated(cluster.Pod(name, "100m", ""), watts, draw) }
	c := cluster.New(t)
	c.Create(cluster.PriorityClass("urgent", 1000), cluster.Node("a", "4", "8Gi"),
		annotated(cluster.Node("b", "4", "8Gi"), watts, "350"), annotated(cluster.Node("c", "4", "8Gi"), watts, "550"))
	b := c.StartBerth(cluster.BerthOptions{Package: "./cmd/berth-power", Config: `
profiles:
- schedulerName: default-scheduler
  pluginConfig: [{name: PowerBudget, args: {spareWatts: 50}}]`})

	c.Create(pod("first", "300"))
	wantBound(t, c, "first", "c")
	c.Create(pod("second", "300"))
	wantBound(t, c, "second", "b")
	c.Create(pod("third", "250"), pod("typo", "lots"))
	c.WaitPending("third", "0/3 nodes are available: 1 node(s) had too small a power supply, 2 node(s) had too little power left.")
	c.WaitPending("typo", `running "PowerBudget" filter plugin: the annotation example.com/watts is "lots"`)

	// No stock rule takes an edit of an annotation for a reason to try again.
	c.Kubectl("annotate", "node", "a", watts+"=300")
	wantBound(t, c, "third", "a")

	c.Create(urgent(pod("big", "500")))
	waitEvicted(c, "first")
	wantBound(t, c, "big", "c")

	stock, err := process.Run(t.Context(), cluster.Build(t, "./cmd/berth"), "verify", "--from", b.DataDir)
	must(t, err)
	if stock.Code != 2 || !strings.Contains(stock.Stderr, "lacks the plugin PowerBudget") {
		t.Errorf("the stock program's verify: exit status %d\n%s%s", stock.Code, stock.Stdout, stock.Stderr)
	}
}
