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

func TestTheManifestsOfAStateKeepItsRelease(test *testing.T) {
	t := storageTest{test}
	nodes := t.file(nodesWithKubelets("v1.35.0"))
	dir := filepath.Join(t.TempDir(), "log")
	t.simulate("", "-f", nodes, "--data-dir", dir)
	pod := t.file(namespacedPod)
	for _, from := range []string{dir, nodes} {
		state := t.file(string(t.berth(exitYes, "", "state", "--from", from, "-o", "yaml")))
		t.berth(exitYes, "Kubernetes 1.35: ", "fit", "--from", state, "-f", pod)
		t.berth(exitNo, "Kubernetes 1.37: ", "fit", "--from", state, "-f", pod, "--kubernetes", "1.37")
	}
}

func TestExplainAllocatesDevicesByTheReleaseThatIsAskedFor(test *testing.T) {
	t := storageTest{test}
	const devices = `
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {extendedResourceName: example.com/gpu}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: n0}, spec: {driver: gpu.example.com, nodeName: n0,
  pool: {name: n0, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu-0}, {name: gpu-1}]}}
---
{apiVersion: resource.k8s.io/v1, kind: DeviceTaintRule, metadata: {name: sick}, spec: {deviceSelector: {}, taint: {key: sick, effect: NoSchedule}}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: gpu}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: claims}, spec: {containers: [{name: a}], resourceClaims: [{name: gpu, resourceClaimName: gpu}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: extended}, spec: {containers: [{name: a, resources: {limits: {example.com/gpu: 1}}}]}}`
	dir := filepath.Join(t.TempDir(), "log")
	t.simulate("", "-f", t.file(nodesWithKubelets("v1.34.0")+devices), "--data-dir", dir)
	t.berth(exitYes, "With the given configuration it would go to n0", "explain", "--from", dir, "--kubernetes", "1.36", "extended")
	t.berth(exitYes, "sick", "explain", "--from", dir, "--kubernetes", "1.37", "claims")
}

func TestExplainSaysThatAPodWaitsForItsCSIDriver(test *testing.T) {
	t := storageTest{test}
	const storage = `
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {preventPodSchedulingIfMissing: true}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: a}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}`
	dir := filepath.Join(t.TempDir(), "log")
	t.simulate("", "-f", t.file(nodesWithKubelets("v1.37.0")+storage), "--data-dir", dir)
	t.berth(exitYes, "It waits for its CSI driver to be installed on a node.", "explain", "--from", dir, "p")
}
