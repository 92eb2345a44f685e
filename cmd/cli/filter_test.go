package cli

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// shopLog simulates two nodes and three pods, of which the last preempts the first.
func (t storageTest) shopLog() string {
	const node = "{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {zone: %s}}, status: {allocatable: {cpu: 1, pods: 9}}}\n---\n"
	const pod = "{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, labels: {app: %s}}, " +
		"spec: {nodeName: '%s', priority: %d, containers: [{name: a, resources: {requests: {cpu: 1}}}]}}\n---\n"
	manifests := fmt.Sprintf(node, "gpu-1", "a") + fmt.Sprintf(node, "cpu-1", "b") +
		fmt.Sprintf(pod, "shop", "batch-1", "batch", "gpu-1", 0) + fmt.Sprintf(pod, "bank", "ledger-1", "ledger", "cpu-1", 9) +
		fmt.Sprintf(pod, "shop", "web-1", "web", "", 5)
	dir := filepath.Join(t.TempDir(), "log")
	t.simulate("", "-f", t.file(manifests), "--data-dir", dir)
	return dir
}

func TestSelectorsAndPatternsWorkOnEveryCommandThatFilters(test *testing.T) {
	t := storageTest{test}
	dir := t.shopLog()
	for command, want := range map[string]string{
		"log --type Observed -l app=web":        "web-1",
		"log --type Observed -l app=batch":      "batch-1",
		"log --type Observed -l app,app!=web":   "batch-1 ledger-1",
		"log --type Outcome -l app=batch":       "web-1",
		"log --type Observed --name led*":       "ledger-1",
		"log --type Observed --pod shop/b*":     "batch-1",
		"log --type Observed -n b*":             "ledger-1",
		"log --type Observed --node cpu-?":      "ledger-1",
		"state pods -l app=web":                 "web-1",
		"state pods --name bank/*":              "ledger-1",
		"state pods --node gpu-*":               "web-1",
		"diff 1 -l app=ledger":                  "ledger-1",
		"diff 1 -n s* --name *-1 -l app!=batch": "web-1",
		"explain -l app=ledger":                 "ledger-1",
		"explain -l app=batch":                  "batch-1",
		"explain led*":                          "ledger-1",
		"explain bank/* -l app":                 "ledger-1",
	} {
		out := string(t.berth(exitYes, "", append(strings.Fields(command), "--from", dir)...))
		if strings.HasPrefix(command, "explain") {
			out, _, _ = strings.Cut(out, ":")
		}
		named := slices.DeleteFunc([]string{"batch-1", "ledger-1", "web-1"}, func(pod string) bool { return !strings.Contains(out, pod) })
		if strings.Join(named, " ") != want {
			t.Errorf("%s names %v, want %s:\n%s", command, named, want, out)
		}
	}
	var state struct{ Nodes []struct{ Name string } }
	t.check(json.Unmarshal(t.berth(exitYes, "", "state", "nodes", "-l", "zone=b", "-o", "json", "--from", dir), &state))
	if len(state.Nodes) != 1 || state.Nodes[0].Name != "cpu-1" {
		t.Errorf("the nodes of zone b: %v", state.Nodes)
	}
	t.berth(exitUnknown, "no pod matches", "explain", "-l", "app=none", "--from", dir)
	t.berth(exitUnknown, "want a label selector", "log", "-l", "app in", "--from", dir)
	t.berth(exitUnknown, "want a name, or a pattern", "state", "--name", "web-[", "--from", dir)
}

func TestExplainFindsAPodWhoseNamespaceIsNamedLikeAKind(test *testing.T) {
	t := storageTest{T: test}
	const pod = "---\n{apiVersion: v1, kind: Pod, metadata: {namespace: %q, name: web}, spec: {containers: [{name: a}]}}\n"
	namespaces := []string{"no", "node", "nodes", "pg", "job"}
	manifests := "{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {pods: 9}}}\n"
	for _, namespace := range namespaces {
		manifests += fmt.Sprintf(pod, namespace)
	}
	file := t.file(manifests)
	dir := filepath.Join(t.TempDir(), "log")
	t.simulate("", "-f", file, "--data-dir", dir)

	for _, namespace := range namespaces {
		target := namespace + "/web"
		t.berth(exitYes, target+": Bound to n1", "explain", target, "--from", dir)
		t.berth(exitYes, target+": Bound to n1", "explain", target, "--from", dir, "--node", "n1")
		t.berth(exitYes, target+":", "explain", target, "--from", file)
	}
	t.berth(exitYes, "node/n1:", "explain", "no/n1", "--from", dir)
	t.berth(exitUnknown, "knows no node", "explain", "no/n2", "--from", dir)
	t.berth(exitUnknown, "--node applies to a pod", "explain", "no/n1", "--from", dir, "--node", "n1")
}
