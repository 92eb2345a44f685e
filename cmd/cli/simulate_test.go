package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/berth-scheduler/berth/replay/simulate"
)

const oneNode = "{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: 8, pods: 110}}}\n---\n"

func (t storageTest) file(content string) string {
	path := filepath.Join(t.TempDir(), "input.yaml")
	t.check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (t storageTest) simulate(want string, args ...string) (result simulate.Result) {
	t.Helper()
	t.check(json.Unmarshal(t.berth(exitYes, want, append([]string{"simulate", "-o", "json"}, args...)...), &result))
	return result
}

func workload(kind string, pods int) string {
	const template = "template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a}]}}"
	if kind == "Job" {
		return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {parallelism: %d, %s}}", pods, template)
	}
	return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {app: web}}, %s}}", kind, pods, template)
}

func TestAScaledWorkloadGetsOnlyThePodsThatItLacks(test *testing.T) {
	t := storageTest{test}
	for _, kind := range []string{"Deployment", "ReplicaSet", "StatefulSet", "Job"} {
		dir := filepath.Join(t.TempDir(), "log")
		t.simulate("", "-f", t.file(oneNode+workload(kind, 2)), "--data-dir", dir)
		for replicas, want := range map[int]int{1: 0, 2: 0, 3: 1} {
			got := t.simulate("", "--from", dir, "-f", t.file(workload(kind, replicas)))
			if got.Decisions != want || kind == "StatefulSet" && want == 1 && got.Placements["default/web-2"] == "" {
				t.Errorf("%s with %d replicas: %+v", kind, replicas, got)
			}
		}
		t.berth(exitYes, "has the 2 pods already", "fit", "--from", dir, "-f", t.file(workload(kind, 2)))
	}
}

func TestASimulationGoesOnFromOpenDecisions(test *testing.T) {
	t := storageTest{test}
	dir := filepath.Join(t.TempDir(), "log")
	t.simulate("", "-f", t.file(oneNode+workload("StatefulSet", 2)), "--data-dir", dir)
	if got := t.simulate("", "--from", dir, "--at", decisionEvent(t, dir)); got.Decisions != 1 || got.Placements["default/web-1"] == "" {
		t.Errorf("the open binding was not kept: %+v", got)
	}
	dir = simulatedLog(t, "preemption")
	if got := t.simulate("", "--from", dir, "--at", decisionEvent(t, dir)); len(got.Preempted) > 0 || got.Placements["default/urgent"] != "n2" {
		t.Errorf("the open preemption was not kept: %+v", got)
	}
}

func TestFitAndSimulateSayWhatIsWrongWithTheirFlags(test *testing.T) {
	t := storageTest{test}
	cluster, pods := t.file(oneNode), t.file(workload("Job", 1))
	t.berth(exitUnknown, "give -f a file", "simulate")
	t.berth(exitUnknown, "give -f a file", "fit", "--from", cluster)
	t.berth(exitUnknown, `no node "nope"`, "fit", "--from", cluster, "-f", pods, "--node", "nope")
	t.berth(exitYes, "n1", "fit", "--from", cluster, "-f", pods, "--node", "n1")
}
