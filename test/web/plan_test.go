package web

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/berth-scheduler/berth/replay/plan"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

// plans opens a page on each of two plans: a drain that strands pods, and the same with new nodes.
func (o *outage) plans(b *browser) {
	const example = "../../examples/pool-upgrade/"
	for name, more := range map[string][]string{"stranding": nil, "working": {"--add", example + "new-nodes.yaml"}} {
		dataDir := filepath.Join(o.TempDir(), "plan")
		args := append([]string{"plan", "drain", "-l", "pool=old", "--from", example + "cluster.yaml", "--data-dir", dataDir, "-o", "json"}, more...)
		result, err := process.Run(b.t.Context(), cluster.Build(b.t, "./cmd/berth"), args...)
		check(b.t, err)
		var told plan.Plan
		check(b.t, json.Unmarshal([]byte(result.Stdout), &told))
		if told.OK != (more != nil) || told.OK == (len(told.Stranded) > 0) {
			b.t.Fatalf("the %s plan is %s", name, result.Stdout)
		}

		ui, _ := startUI(b.t, o.Cluster, "--from", dataDir)
		b.open(printedLink(b.t, ui))
		b.sees("#answer", told.Answer)
		for _, node := range told.Nodes {
			b.seesBeforeAndAfter(node)
		}
		for _, pod := range told.Stranded {
			b.sees("#stranded td", pod.Pod, pod.Reason)
		}
		b.inspect(name)
		b.follow("#moves td a", told.Moves[0].Pod)
		b.sees("#life", "")
		b.follow("nav a", "Plan")
		b.follow("#beside a", told.Nodes[len(told.Nodes)-1].Name)
		b.sees("h2", "Pods")
	}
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
