package cli

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/replay/simulate"
)

// zonedNode is in the zone that the first letter of its name gives.
func zonedNode(name string, cpu int) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {topology.kubernetes.io/zone: %s}}, status: {allocatable: {cpu: %d, pods: 110}}}\n", name, name[:1], cpu)
}

// oneCPUApp takes further fields of the workload and of its pods, each followed by a comma.
func oneCPUApp(kind, name, spec, podSpec string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {%s selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {%[4]s containers: [{name: c, image: v1, resources: {requests: {cpu: 1}}}]}}}}
`, kind, name, spec, podSpec)
}

func (t storageTest) says(status int, texts []string, args ...string) {
	t.Helper()
	output := string(t.berth(status, "", args...))
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("berth %v: no %q in\n%s", args, text, output)
		}
	}
	t.Log(output)
}

func TestReplayLosesAZone(test *testing.T) {
	t := storageTest{test}
	spread := func(app string) string {
		return "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: " + app + "}}}],"
	}
	dump := t.file(zonedNode("a1", 20) + zonedNode("a2", 20) + zonedNode("b1", 40) + zonedNode("c1", 40) +
		oneCPUApp("Deployment", "web", "replicas: 24,", spread("web")) + oneCPUApp("StatefulSet", "db", "replicas: 15,", spread("db")))
	want := []string{"8 left pending (recorded: 0), 0 preempted (0), 5 not replaced", "only once it is force-deleted", "Assumed"}
	t.says(exitNo, want, "replay", "--from", dump, "--lose", "topology.kubernetes.io/zone=a")
	t.says(exitNo, want, "replay", "--from", dump, "--closed-loop", "--without", "Node/a1", "--without", "Node/a2")
	t.berth(exitUnknown, `no node matches the selector "zone in (x, y)"`, "replay", "--from", dump, "--lose", "zone in (x, y)")
	t.berth(exitUnknown, `no node "a9"`, "replay", "--from", dump, "--drain", "a1,a9")
	t.berth(exitUnknown, "has no history", "replay", "--from", dump, "--drain", "a1", "--since", "1h")
}

func TestReplayDrainsANode(test *testing.T) {
	t := storageTest{test}
	dump := t.file(zonedNode("a1", 4) + zonedNode("a2", 4) + oneCPUApp("Deployment", "web", "", "nodeName: a1,") + oneCPUApp("Deployment", "api", "", "nodeName: a1,") + `---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {nodeName: a1, containers: [{name: c}]}}`)
	want := []string{"The drain of a1 is blocked. 1 pod moved", "1 not replaced", "disruption budget default/web allows no eviction", "it has no controller"}
	t.says(exitNo, want, "replay", "--from", dump, "--drain", "a1")
	t.says(exitNo, want, "replay", "--from", dump, "--without", "Node/a1")
	t.berth(exitYes, "No difference", "replay", "--from", dump, "--drain", "a2")
}

func TestAnAddedNodeRunsItsDaemonSetsFirst(test *testing.T) {
	t := storageTest{test}
	dump := t.file(zonedNode("a1", 2) + oneCPUApp("DaemonSet", "agent", "", "") + oneCPUApp("Deployment", "web", "replicas: 3,", ""))
	t.says(exitNo, []string{"1 left pending (recorded: 2)", "default/agent-"}, "replay", "--from", dump, "--add", t.file(zonedNode("a2", 2)))
}

func TestSimulateOpensWithWhatPreemptionBought(test *testing.T) {
	t := storageTest{test}
	dump := t.file(zonedNode("a1", 5) + oneCPUApp("Deployment", "batch", "replicas: 3,", "nodeName: a1,"))
	more := t.file(oneCPUApp("Deployment", "web", "replicas: 7,", "priority: 10,"))
	dir := filepath.Join(t.TempDir(), "log")
	first, _, _ := strings.Cut(string(t.berth(exitYes, "Assumed", "simulate", "--from", dump, "-f", more, "--data-dir", dir)), "\n")
	if !strings.Contains(first, "5 fit by preempting 3 pods; 2 fit without") {
		t.Errorf("the first line is %q", first)
	}
	t.berth(exitYes, "", "verify", "--from", dir)
	t.berth(exitYes, "5 bound, 5 pending", "simulate", "--from", dump, "-f", more, "--replace-victims")
	t.says(exitNo, []string{"No: 2 of 7 pods fit without preemption; 5 fit by preempting 3 pods."}, "fit", "--from", dump, "-f", more)
}

func TestFitAnswersForEveryPod(test *testing.T) {
	t := storageTest{test}
	dump := t.file(zonedNode("a1", 4))
	t.says(exitYes, []string{"Yes: all 4 pods fit.", "would go to a1"}, "fit", "--from", dump, "-f", t.file(oneCPUApp("Deployment", "web", "replicas: 4,", "")))
	both := t.file(oneCPUApp("Deployment", "web", "replicas: 3,", "") + oneCPUApp("StatefulSet", "db", "replicas: 3,", ""))
	t.says(exitNo, []string{"No: 4 of 6 pods fit.", "default/db-1: It would fit nowhere"}, "fit", "--from", dump, "-f", both)
	fit := simulate.Fit{Placement: &simulate.Placement{}}
	t.check(json.Unmarshal(t.berth(exitNo, "", "fit", "--from", dump, "-f", both, "-o", "json"), &fit))
	if fit.Fits || fit.Node != "" || len(fit.Placements) != 4 || fit.Workloads[1].Count != (simulate.Count{Placed: 1, Pending: 1, NotCreated: 1}) {
		t.Errorf("%+v", fit)
	}
}

func TestFitWarnsOfARolloutThatWouldStick(test *testing.T) {
	t := storageTest{test}
	web := oneCPUApp("Deployment", "web", "replicas: 3,", "")
	dir := filepath.Join(t.TempDir(), "log")
	t.simulate("", "-f", t.file(zonedNode("a1", 3)+web), "--data-dir", dir)
	update := strings.Replace(web, "image: v1", "image: v2", 1)
	t.says(exitNo, []string{"The rollout of Deployment default/web would stick", "Insufficient cpu"}, "fit", "--from", dir, "-f", t.file(update))
	mayDip := strings.Replace(update, "replicas: 3,", "replicas: 3, strategy: {rollingUpdate: {maxUnavailable: 1}},", 1)
	t.says(exitYes, []string{"the rollout finishes"}, "fit", "--from", dir, "-f", t.file(mayDip))
	t.says(exitYes, []string{"none is added"}, "fit", "--from", dir, "-f", t.file(web))
	// A log holds no environment, so this change shows only in that the file has one.
	withEnv := strings.Replace(web, "image: v1", "image: v1, env: [{name: A, value: b}]", 1)
	t.says(exitNo, []string{"would stick", "are not recorded"}, "fit", "--from", dir, "-f", t.file(withEnv))
}
