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

func TestFitSeesARolloutInAFieldThatIsRemoved(test *testing.T) {
	t := storageTest{test}
	web := oneCPUApp("Deployment", "web", "replicas: 3,", "")
	live := func(fields string) string {
		return t.file(zonedNode("a1", 3) + strings.Replace(web, "image: v1", "image: v1, "+fields, 1))
	}
	t.says(exitNo, []string{"would stick", "taken to be removed"}, "fit", "--from", live("args: [--debug]"), "-f", t.file(web))
	t.says(exitYes, []string{"none is added"}, "fit", "--from", live("imagePullPolicy: Always, terminationMessagePolicy: File"), "-f", t.file(web))
	paused := t.file(oneCPUApp("Deployment", "web", "replicas: 3, paused: true,", ""))
	t.says(exitYes, []string{"successors were not tried"}, "fit", "--from", live("args: [--debug]"), "-f", paused)
}

func TestFitCountsTheClustersOwnPods(test *testing.T) {
	t := storageTest{test}
	web := oneCPUApp("Deployment", "web", "replicas: 2,", "")
	withAgent := t.file(zonedNode("a1", 2) + oneCPUApp("DaemonSet", "agent", "", ""))
	t.says(exitNo, []string{"No: 1 of 2 pods fit."}, "fit", "--from", withAgent, "-f", t.file(web))

	// The pod that waits takes the room that the rollout frees.
	const waiting = "---\n{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}\n"
	full := t.file(zonedNode("a1", 2) + web + waiting)
	recreated := strings.Replace(oneCPUApp("Deployment", "web", "replicas: 2, strategy: {type: Recreate},", ""), "image: v1", "image: v2", 1)
	t.says(exitNo, []string{"would stick, with 1 of 2 new pods placed"}, "fit", "--from", full, "-f", t.file(recreated))
	t.says(exitYes, []string{"own pending pods stay pending"}, "fit", "--from", full, "-f", t.file(web))
}

// A dump lists the pods that exist. Those that a controller has not made, as under a quota, hold no room.
func TestFitPlacesNoPodThatADumpLacks(test *testing.T) {
	t := storageTest{test}
	const stored = `uid: %s, resourceVersion: "7", creationTimestamp: "2020-01-01T00:00:00Z"`
	refused := oneCPUApp("ReplicaSet", "refused", "", "")
	refused = strings.Replace(refused, "name: refused", "name: refused, "+fmt.Sprintf(stored, "r"), 1)
	running := "---\n{apiVersion: v1, kind: Pod, metadata: {name: running, " + fmt.Sprintf(stored, "p") + "}, spec: {nodeName: a1, containers: [{name: c}]}}\n"
	web := t.file(oneCPUApp("Deployment", "web", "", ""))
	t.says(exitYes, []string{"a1"}, "fit", "--from", t.file(zonedNode("a1", 1)+refused+running), "-f", web)
	t.says(exitNo, []string{"cpu"}, "fit", "--from", t.file(zonedNode("a1", 1)+refused), "-f", web)
}

func TestFitAppliesTheClustersLimitRanges(test *testing.T) {
	t := storageTest{test}
	dump := t.file(zonedNode("a1", 2) + "---\n{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, defaultRequest: {cpu: 3}}]}}")
	t.berth(exitNo, "Insufficient cpu", "fit", "--from", dump, "-f", t.file("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c}]}}"))
}

const dataClaim = "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],"

func diskClass(fields string) string {
	return "---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, " + fields + "}\n"
}

func TestANewClaimOfAnImmediateClassGetsAVolume(test *testing.T) {
	t := storageTest{test}
	nodes := zonedNode("a1", 1) + zonedNode("b1", 1)
	db := t.file(oneCPUApp("StatefulSet", "db", "replicas: 2, "+dataClaim, ""))
	fit := func(status int, cluster string, texts ...string) {
		t.Helper()
		t.says(status, texts, "fit", "--from", t.file(nodes+cluster), "-f", db)
	}
	fit(exitYes, diskClass("provisioner: example.com/disk"), "may be tied to one zone")
	fit(exitNo, diskClass("provisioner: example.com/disk, allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [b]}]}]"), "1 of 2")
	const oneVolume = "---\n{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {storageClassName: disk, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce]}}"
	fit(exitNo, diskClass("provisioner: kubernetes.io/no-provisioner")+oneVolume, "1 of 2", "unbound immediate")
}

func TestAnAutoscalerRaisesARunningStatefulSet(test *testing.T) {
	t := storageTest{test}
	dir := filepath.Join(t.TempDir(), "log")
	class := diskClass("provisioner: example.com/disk, volumeBindingMode: WaitForFirstConsumer")
	t.simulate("", "-f", t.file(zonedNode("a1", 2)+zonedNode("b1", 1)+class+oneCPUApp("StatefulSet", "db", dataClaim, "")), "--data-dir", dir)
	autoscaler := t.file("{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h}, " +
		"spec: {scaleTargetRef: {kind: StatefulSet, name: db}, minReplicas: 4, maxReplicas: 9}}")
	t.says(exitNo, []string{"No: 2 of 3 pods fit.", "default/db-3: It would fit nowhere"}, "fit", "--from", dir, "-f", autoscaler)
}

func TestADrainGoesByTheBudgetThatAClusterWouldHave(test *testing.T) {
	t := storageTest{test}
	nodes := zonedNode("a1", 2) + zonedNode("a2", 2)
	pod := func(metadata, status string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {%s name: p, labels: {app: p}}, spec: {nodeName: a1, containers: [{name: c}]}, status: {%s}}\n", metadata, status)
	}
	budget := func(least, healthy, desired, expected int) string {
		return fmt.Sprintf("---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {minAvailable: %d, selector: {matchLabels: {app: p}}},"+
			" status: {currentHealthy: %d, desiredHealthy: %d, expectedPods: %d, disruptionsAllowed: 0}}\n", least, healthy, desired, expected)
	}
	const fromServer = "namespace: default, uid: u, resourceVersion: '7',"
	strict := budget(1, 1, 1, 1)
	for name, c := range map[string]struct {
		cluster, add string
		blocked      bool
	}{
		"a running pod":                          {cluster: pod("", "phase: Running") + strict, blocked: true},
		"a pod that a simulation bound":          {cluster: pod(fromServer, "phase: Pending") + strict, blocked: true},
		"a pod that no kubelet has reported on":  {cluster: pod(fromServer, "phase: Pending") + budget(1, 0, 1, 1)},
		"a pod that is written as not started":   {cluster: pod("", "phase: Pending") + budget(1, 0, 0, 0)},
		"a budget as kubectl create prints it":   {cluster: pod("", "") + budget(0, 0, 0, 0)},
		"a budget that is edited and then added": {cluster: pod("", "") + strict, add: budget(0, 1, 1, 1)},
	} {
		args := []string{"replay", "--from", t.file(nodes + c.cluster), "--drain", "a1"}
		if c.add != "" {
			args = append(args, "--add", t.file(c.add))
		}
		answer := string(t.berth(exitNo, "", args...))
		if strings.Contains(answer, "is blocked") != c.blocked {
			t.Errorf("%s: %s", name, answer)
		}
	}
}

func TestReplaySaysWhenItTakesANodeAway(test *testing.T) {
	t := storageTest{test}
	dump := t.file(zonedNode("a1", 1) + zonedNode("b1", 1) + oneCPUApp("StatefulSet", "db", "", ""))
	dir := filepath.Join(t.TempDir(), "log")
	t.simulate("", "-f", dump, "--data-dir", dir)
	const early = "at the start of the stretch"
	t.says(exitNo, []string{"1 pod moved", early}, "replay", "--from", dir, "--lose", "a1")
	now := string(t.berth(exitNo, "1 not replaced", "replay", "--from", dump, "--lose", "a1"))
	if strings.Contains(now, early) || strings.Contains(now, "arrive as recorded") {
		t.Errorf("a dump has no history, but replay prints %s", now)
	}
}
