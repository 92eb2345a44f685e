package cli

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
)

// From 1.36 this pod fits only a node that declares two features. With its gate on, 1.35 asks for the one of the restart rule.
const namespacedPod = `{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {hostNetwork: true, hostUsers: false,
  containers: [{name: a, restartPolicy: Never, restartPolicyRules: [{action: RestartAllContainers}]}]}}`

func nodesWithKubelets(versions ...string) (manifests string) {
	for i, version := range versions {
		manifests += fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: n%d}, status: {nodeInfo: {kubeletVersion: %q}, allocatable: {cpu: 1, pods: 9}}}\n---\n", i, version)
	}
	return manifests
}

func TestManifestsTakeTheirNewestKubeletsRelease(test *testing.T) {
	t := storageTest{test}
	for _, tc := range []struct {
		kubelets, flags []string
		bound           int
		says            string
	}{
		{kubelets: []string{""}, says: `"source": "default"`},
		{kubelets: []string{"v1.34.3"}, bound: 1, says: "Pod default/p has hostNetwork with hostUsers: false, which the rules of Kubernetes 1.34 do not read; those of --kubernetes 1.36 do"},
		{kubelets: []string{"v1.34.3", "v1.36.1-gke.100", "", "v1.35.0"}, says: "the newest kubelet, on the node n1, is 1.36"},
		{kubelets: []string{"v1.31.0"}, bound: 1, says: "warning: Kubernetes 1.31 is outside the range"},
		{kubelets: []string{"v1.37.0"}, flags: []string{"--kubernetes", "1.35"}, bound: 1, says: `"source": "flag"`},
		{kubelets: []string{"v1.35.0"}, flags: []string{"--feature-gates", "NodeDeclaredFeatures=true"}, says: `"release": "1.35"`},
	} {
		nodes := nodesWithKubelets(tc.kubelets...)
		for _, input := range [][]string{
			{"-f", t.file(nodes + namespacedPod)},
			{"--from", t.file(nodes), "-f", t.file(namespacedPod)},
			{"--from", t.file(namespacedPod), "-f", t.file(nodes)},
		} {
			got := t.simulate(tc.says, append(input, tc.flags...)...)
			if got.Bound != tc.bound {
				t.Errorf("%+v with %v: %d bound", tc, input, got.Bound)
			}
		}
	}
	t.berth(exitUnknown, "has the rules of Kubernetes 1.34, ", "simulate", "--kubernetes", "1.33", "-f", t.file(namespacedPod))
}

func TestALogKeepsItsReleaseUnlessTheFlagNamesAnother(test *testing.T) {
	t := storageTest{test}
	dir := filepath.Join(t.TempDir(), "log")
	t.simulate("", "-f", t.file(nodesWithKubelets("v1.35.0")+namespacedPod), "--data-dir", dir)
	file := t.file("{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration}")
	pod := t.file(namespacedPod)
	statusesUnder137 := map[string]int{"verify": exitNo, "replay": exitNo, "fit": exitNo, "explain": exitYes, "simulate": exitYes}
	arguments := map[string][]string{"fit": {"-f", pod}, "explain": {"p"}}
	for command, statusUnder137 := range statusesUnder137 {
		with := func(flags ...string) []string {
			return slices.Concat([]string{command, "--from", dir}, arguments[command], flags)
		}
		t.berth(exitYes, "Kubernetes 1.35: the log names it.", with()...)
		t.berth(exitYes, `"source": "log"`, with("--config", file, "-o", "json")...)
		t.berth(statusUnder137, "Kubernetes 1.37: --kubernetes asks for it.", with("--kubernetes", "1.37")...)
		t.berth(statusUnder137, `"source": "flag"`, with("--kubernetes", "1.37", "--config", file, "-o", "json")...)
	}
	t.berth(exitNo, "By rule: NodeDeclaredFeatures changes 1 decision.", "replay", "--from", dir, "--kubernetes", "1.37")
	var report struct{ Differences []struct{ Rule string } }
	t.check(json.Unmarshal(t.berth(exitNo, "", "replay", "--from", dir, "--kubernetes", "1.36", "-o", "json"), &report))
	if len(report.Differences) != 1 || report.Differences[0].Rule != "NodeDeclaredFeatures" {
		t.Errorf("got %+v", report.Differences)
	}
}
