package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func simulatedLog(t storageTest, example string) string {
	dir := filepath.Join(t.TempDir(), "log")
	t.berth(exitYes, "bound", "simulate", "-f", "../../examples/"+example+".yaml", "--data-dir", dir)
	return dir
}

// decisionEvent finds the first moment with an open decision.
func decisionEvent(t storageTest, dir string) string {
	for seq := 1; ; seq++ {
		if at := fmt.Sprint(seq); bytes.Contains(t.berth(exitYes, "", "state", "--from", dir, "--at", at), []byte("1 open decision.")) {
			return at
		}
	}
}

func TestStateAsManifestsGivesTheSameAnswers(test *testing.T) {
	t := storageTest{test}
	for _, example := range []string{"preemption", "volumes", "devices", "shop"} {
		dir, file := simulatedLog(t, example), filepath.Join(t.TempDir(), "then.yaml")
		t.check(os.WriteFile(file, t.berth(exitYes, "kind: Node", "state", "--from", dir, "--at", decisionEvent(t, dir), "-o", "yaml"), 0o600))
		var fromFile, fromLog struct{ Nodes, Devices json.RawMessage }
		var rest, whole struct{ Placements, Pending map[string]string }
		t.check(json.Unmarshal(t.berth(exitYes, "", "simulate", "-f", file, "--data-dir", dir+"2", "-o", "json"), &rest))
		t.check(json.Unmarshal(t.berth(exitYes, "", "simulate", "-f", "../../examples/"+example+".yaml", "-o", "json"), &whole))
		t.check(json.Unmarshal(t.berth(exitYes, "", "state", "--from", dir+"2", "-o", "json"), &fromFile))
		t.check(json.Unmarshal(t.berth(exitYes, "", "state", "--from", dir, "-o", "json"), &fromLog))
		if example == "preemption" {
			t.berth(exitYes, "nominated to n2", "state", "pending", "--from", file)
			t.berth(exitYes, "Preempted", "state", "pods", "--node", "n2", "--from", file)
		}
		if diff := cmp.Diff(whole.Pending, rest.Pending) + cmp.Diff(fromLog, fromFile); diff != "" {
			t.Errorf("%s: going on from the manifests ends elsewhere:\n%s", example, diff)
		}
	}
}

func TestStateDiffAndReplayOfAPreemption(test *testing.T) {
	t := storageTest{test}
	dir := simulatedLog(t, "preemption")
	at := decisionEvent(t, dir)
	t.berth(exitYes, "Pod default/batch", "state", "decisions", "--from", dir, "--at", at)
	t.berth(exitYes, "4/4 (100%)", "state", "nodes", "--node", "n2", "--from", dir)
	t.berth(exitYes, "and 2 more", "state", "--limit", "1", "--from", dir)
	t.berth(exitUnknown, `no node "n9"`, "state", "--node", "n9", "--from", dir)
	t.berth(exitUnknown, `no table "node"`, "state", "node", "--from", dir)

	t.berth(exitYes, "by Berth's decision "+at+" for default/urgent", "diff", at, "--name", "b*", "--from", dir)
	t.berth(exitYes, "spec.nodeName: <none> -> n2", "diff", at, "--kind", "po", "--from", dir)
	t.berth(exitYes, "0 objects changed", "diff", at, "--kind", "node", "--from", dir)
	t.berth(exitYes, "when the log begins: nothing earlier is on record", "diff", "1999-01-01T00:00:00Z", "--from", dir)
	t.berth(exitUnknown, "is later than", "diff", at, "1", "--from", dir)

	t.berth(exitYes, "No difference", "replay", "--from", dir)
	t.berth(exitNo, "n1, preempted for default/urgent", "replay", "--from", dir, "--closed-loop", "--without", "Node/n2")
	t.berth(exitNo, "With the cluster unchanged", "replay", "--from", dir, "--closed-loop", "--without", "Node/n2")
	t.berth(exitNo, "1 not replaced", "replay", "--from", dir, "--without", "Node/n2")
	t.berth(exitUnknown, "holds no verdicts", "shadow", "--from", dir)
}

const everyWorkload = `
{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: 4, pods: 10}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: c, image: agent-image, env: [{name: TOKEN, value: hunter2}]}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: nightly}
spec: {template: {spec: {containers: [{name: c, image: i}]}}, parallelism: 0}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: idle}
spec:
  replicas: 0
  selector: {matchLabels: {app: idle}}
  template: {metadata: {labels: {app: idle}}, spec: {containers: [{name: c, image: i}]}}
---
{apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, metadata: {name: crew}, spec: {schedulingPolicy: {gang: {minCount: 2}}}}
---
{apiVersion: scheduling.k8s.io/v1alpha3, kind: PodGroup, metadata: {name: other-version}}
---
{apiVersion: resource.k8s.io/v1, kind: DeviceTaintRule, metadata: {name: broken}, spec: {taint: {key: broken, effect: NoSchedule}}}
`

// A log holds no template of a Job or a ReplicaSet, and what state writes must be readable all the same.
func TestReadersShowKindsThatNoRuleReads(test *testing.T) {
	t := storageTest{test}
	file, dir := filepath.Join(t.TempDir(), "cluster.yaml"), filepath.Join(t.TempDir(), "log")
	t.check(os.WriteFile(file, []byte(everyWorkload), 0o600))
	t.berth(exitYes, "", "simulate", "-f", file, "--data-dir", dir)
	t.berth(exitYes, "DaemonSet default/agent added", "log", "--kind", "ds", "--from", dir)
	t.berth(exitYes, "default/nightly", "diff", "1", "--kind", "jobs", "--from", dir)

	written := t.berth(exitYes, "agent-image", "state", "--from", dir, "-o", "yaml")
	if bytes.Contains(written, []byte("hunter2")) {
		t.Error("a template's environment was recorded")
	}
	t.check(os.WriteFile(file, written, 0o600))
	for _, kind := range []string{"DaemonSet", "Job", "ReplicaSet", "PodGroup", "DeviceTaintRule"} {
		t.berth(exitYes, "kind: "+kind, "state", "--from", file, "-o", "yaml")
	}
}
