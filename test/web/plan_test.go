package web

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/berth-scheduler/berth/replay/plan"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

const upgradeExample = "../../examples/pool-upgrade/"

// openPlan makes a plan and opens a page on it, which must give its answer and draw its nodes.
func (o *outage) openPlan(b *browser, args ...string) (told plan.Plan, dataDir string) {
	b.t.Helper()
	dataDir = filepath.Join(o.TempDir(), "plan")
	result, err := process.Run(b.t.Context(), cluster.Build(b.t, "./cmd/berth"), slices.Concat([]string{"plan"}, args, []string{"--data-dir", dataDir, "-o", "json"})...)
	check(b.t, err)
	check(b.t, json.Unmarshal([]byte(result.Stdout), &told))
	ui, _ := startUI(b.t, o.Cluster, "--from", dataDir)
	b.open(printedLink(b.t, ui))
	b.sees("#answer", told.Answer)
	for _, node := range told.Nodes {
		b.seesBeforeAndAfter(node)
	}
	b.inspect(fmt.Sprint(told.Question, "-", told.OK))
	return told, dataDir
}

// plans begins with a drain that strands pods. New nodes make it work, and the other questions are about the cluster after that.
func (o *outage) plans(b *browser) {
	drain := []string{"drain", "-l", "pool=old", "--from", upgradeExample + "cluster.yaml"}
	told, _ := o.openPlan(b, drain...)
	b.sees("#stranded h2", fmt.Sprint("Stranded ", len(told.Stranded)))
	for _, pod := range told.Stranded {
		b.rowHas(pod.Pod, "node(s) were unschedulable")
	}
	b.sees("#blockers td", "disruption budget default/api allows no eviction")

	told, upgraded := o.openPlan(b, append(drain, "--add", upgradeExample+"new-nodes.yaml")...)
	b.lacks("#stranded", "")
	b.follow("#moves td a", told.Moves[0].Pod)
	b.sees("#life", "")
	b.follow("nav a", "Plan")
	b.follow("#beside a", told.Nodes[len(told.Nodes)-1].Name)
	b.sees("h2", "Pods")

	more := []string{"--from", upgraded, "-f", upgradeExample + "worker.yaml"}
	told, _ = o.openPlan(b, append([]string{"add", "--shapes", upgradeExample + "shapes.yaml", "--survive", "zone"}, more...)...)
	shape, loss := told.Add.Shapes[0], told.Losses[0]
	b.sees("#shapes tr", fmt.Sprintf("%s%s%d%g", shape.Shape, shape.Zone, shape.Count, shape.Price))
	b.sees("#losses tr", fmt.Sprintf("%s%d%d%d", loss.Domain, loss.Nodes, loss.Moved, loss.Stranded))
	b.lacks("#answer p + p", told.Limit.Text)

	told, _ = o.openPlan(b, append([]string{"headroom"}, more...)...)
	b.sees(".figure", fmt.Sprint("Pods that fit", told.Headroom.Pods))
	b.sees("#next td", "Insufficient cpu", told.Headroom.Next.NearestMiss.Reason)
	b.sees("#where tr", fmt.Sprint("new-1", told.Headroom.ByNode["new-1"]))
}

func (b *browser) seesBeforeAndAfter(node plan.Node) {
	b.t.Helper()
	tiles := fmt.Sprintf(`[...document.querySelectorAll("#beside .tile")].filter(tile => tile.firstChild.textContent === %q)`, node.Name)
	before := "not in the cluster"
	if node.Before != nil {
		before = fmt.Sprintf("pods %d of", node.Before.Pods)
	}
	b.until(fmt.Sprintf("%s[0].title.includes(%q) && %[1]s[1].title.includes(%[3]q)", tiles, before, fmt.Sprintf("pods %d of", node.After.Pods)))
	if node.Fate != plan.FateStays {
		b.until(fmt.Sprintf("%s[1].textContent.includes(%q)", tiles, node.Fate))
	}
}
