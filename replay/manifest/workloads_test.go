package manifest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/manifest"
)

func node(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {id: %[1]s}}, spec: {%s}, status: {capacity: {pods: 9}}}", name, spec)
}

func daemonSet(podSpec string) string {
	return strings.Replace(workload("DaemonSet", ""), "containers", podSpec+" containers", 1)
}

func autoscalerOf(kind, version, more string) string {
	return fmt.Sprintf("{apiVersion: autoscaling/%s, kind: HorizontalPodAutoscaler, metadata: {name: h}, spec: {scaleTargetRef: {kind: %s, name: web}, %s}}", version, kind, more)
}

func admitTo(t *testing.T, cluster []eventlog.Object, documents ...string) *manifest.Set {
	t.Helper()
	set := parse(t, strings.Join(documents, "\n---\n"))
	if err := set.Admit(cluster); err != nil {
		t.Fatal(err)
	}
	return set
}

func daemonNodes(set *manifest.Set) string {
	var nodes []string
	for _, pod := range all[*corev1.Pod](set) {
		nodes = append(nodes, manifest.DaemonNode(pod))
	}
	return strings.Join(nodes, " ")
}

func TestDaemonSetMakesAPodForEachNodeThatItSelectsAndTolerates(t *testing.T) {
	nodes := strings.Join([]string{
		node("cordoned", "unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]"),
		node("gpu", "taints: [{key: gpu, effect: NoExecute}]"),
		node("offline", "taints: [{key: node.kubernetes.io/network-unavailable, effect: NoSchedule}]"),
		node("spot", "taints: [{key: spot, effect: PreferNoSchedule}]"),
	}, "\n---\n")
	for spec, want := range map[string]string{
		"":                                   "cordoned spot",
		"hostNetwork: true,":                 "cordoned offline spot",
		"tolerations: [{operator: Exists}],": "cordoned gpu offline spot",
		"nodeSelector: {id: spot},":          "spot",
		"nodeName: cordoned,":                "cordoned",
		"affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"{nodeSelectorTerms: [{matchExpressions: [{key: id, operator: NotIn, values: [spot]}]}]}}},": "cordoned",
	} {
		set := mustRead(t, daemonSet(spec), nodes)
		same(t, daemonNodes(set), want)
		var alone []*corev1.Pod
		for _, node := range all[*corev1.Node](set) {
			pod, err := manifest.DaemonPod(all[*appsv1.DaemonSet](set)[0], node, nil)
			same(t, err, nil)
			if pod != nil {
				alone = append(alone, pod)
			}
		}
		same(t, alone, all[*corev1.Pod](set))
	}
}

func TestDaemonPodsComeFirstAndAreNotDoubled(t *testing.T) {
	same(t, names(all[*corev1.Pod](mustRead(t, podYAML, daemonSet(""), node("a", ""))))[1], "web")

	cluster := mustRead(t, daemonSet(""), node("a", "")).Objects
	dump, err := json.Marshal(cluster)
	same(t, err, nil)
	same(t, daemonNodes(mustRead(t, string(dump))), "a")
	same(t, daemonNodes(mustRead(t, string(dump), node("b", ""))), "b a")
	same(t, daemonNodes(admitTo(t, cluster, daemonSet(""))), "a") // for its rollout
	same(t, daemonNodes(admitTo(t, cluster, node("b", ""))), "b")
	same(t, daemonNodes(admitTo(t, mustRead(t, node("c", "")).Objects, daemonSet(""))), "c")
}

func TestAutoscalersKeepReplicasInTheirRange(t *testing.T) {
	keda := func(metadata, spec string) string {
		return "{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: s, " + metadata + "}, spec: {scaleTargetRef: {name: web}, " + spec + "}}"
	}
	for _, c := range []struct {
		kind, replicas, autoscaler string
		want                       int
	}{
		{kind: "Deployment", autoscaler: autoscalerOf("Deployment", "v1", "minReplicas: 3, maxReplicas: 6, targetCPUUtilizationPercentage: 50"), want: 3},
		{kind: "StatefulSet", autoscaler: autoscalerOf("StatefulSet", "v2beta1", "minReplicas: 2, maxReplicas: 6, metrics: [{resource: {targetAverageUtilization: 5}}]"), want: 2},
		{kind: "Deployment", replicas: "replicas: 4", autoscaler: autoscalerOf("Deployment", "v2", "minReplicas: 3, maxReplicas: 6"), want: 4},
		{kind: "Deployment", replicas: "replicas: 9", autoscaler: autoscalerOf("Deployment", "v2beta2", "maxReplicas: 6"), want: 6},
		{kind: "Deployment", replicas: "replicas: 0", autoscaler: autoscalerOf("Deployment", "v2", "minReplicas: 3, maxReplicas: 6"), want: 0},
		{kind: "StatefulSet", autoscaler: autoscalerOf("Deployment", "v2", "minReplicas: 3, maxReplicas: 6"), want: 1},
		{kind: "Deployment", replicas: "replicas: 0", autoscaler: keda("", "minReplicaCount: 4"), want: 4},
		{kind: "Deployment", autoscaler: keda("namespace: other", "minReplicaCount: 4"), want: 1},
		{kind: "Deployment", autoscaler: keda("annotations: {autoscaling.keda.sh/paused-replicas: '2'}", "minReplicaCount: 4"), want: 2},
	} {
		if got := len(all[*corev1.Pod](mustRead(t, c.autoscaler, workload(c.kind, c.replicas)))); got != c.want {
			t.Errorf("%+v: got %d pods", c, got)
		}
	}
	cluster := mustRead(t, workload("Deployment", "replicas: 2")).Objects
	same(t, len(all[*corev1.Pod](admitTo(t, cluster, autoscalerOf("Deployment", "v2", "minReplicas: 5, maxReplicas: 6")))), 3)
}

func TestCronJobMakesOneRun(t *testing.T) {
	cron := "{apiVersion: batch/v1, kind: CronJob, metadata: {name: c}, spec: {schedule: '@daily', jobTemplate: {spec: {parallelism: 2, " + template + "}}}}"
	set := mustRead(t, cron)
	same(t, len(all[*corev1.Pod](set)), 2)
	dump, err := json.Marshal(set.Objects)
	same(t, err, nil)
	same(t, len(all[*corev1.Pod](mustRead(t, cron, string(dump)))), 2)
	same(t, len(all[*corev1.Pod](mustRead(t, strings.Replace(cron, "schedule", "suspend: true, schedule", 1)))), 0)
}

func TestPodsThatCannotBeMadeAreReportedMissing(t *testing.T) {
	object := func(apiVersion, kind, spec string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x}, spec: {%s}}\n", apiVersion, kind, spec)
	}
	const itsPod = "---\n{apiVersion: v1, kind: Pod, spec: {containers: [{name: c}]}, metadata: {name: p, ownerReferences: [{apiVersion: a.io/v1, kind: Fleet, name: x}]}}"
	for input, want := range map[string]string{
		object("a.io/v1", "Fleet", "replicas: 2"):                                         "Fleet default/x",
		object("a.io/v1", "Fleet", "replicas: 2") + itsPod:                                "",
		object("jobset.x-k8s.io/v1", "JobSet", "jobs: [{job: {spec: {"+template+"}}}]"):   "JobSet default/x",
		object("batch.volcano.sh/v1alpha1", "Job", "tasks: [{"+template+"}]"):             "Job default/x",
		object("monitoring.coreos.com/v1", "Prometheus", ""):                              "Prometheus default/x",
		object("batch/v1", "Job", "suspend: true, "+template):                             "Job default/x",
		object("monitoring.coreos.com/v1", "ServiceMonitor", "endpoints: []"):             "",
		object("kyverno.io/v1", "ClusterPolicy", template):                                "",
		object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a: {replicas: 1}"): "",
	} {
		got := ""
		for _, missing := range mustRead(t, input).MissingPods {
			got += missing.Object
		}
		if got != want {
			t.Errorf("%s: the pods of %q are missing, want %q", input, got, want)
		}
	}
}

func TestOlderVersionsGiveTheCurrentObjects(t *testing.T) {
	devices := func(version, kind, spec string) string {
		return fmt.Sprintf("{apiVersion: resource.k8s.io/%s, kind: %s, metadata: {name: x}, spec: {%s}}", version, kind, spec)
	}
	const (
		request = "deviceClassName: gpu, count: 2, tolerations: [{key: k, operator: Exists}], selectors: [{cel: {expression: 'true'}}]"
		flat    = "devices: {requests: [{name: a, " + request + "}, {name: b, firstAvailable: [{name: c, " + request + "}]}]}"
		exactly = "devices: {requests: [{name: a, exactly: {" + request + "}}, {name: b, firstAvailable: [{name: c, " + request + "}]}]}"
		pool    = "driver: d, nodeName: a, pool: {name: a, resourceSliceCount: 1}, "
		device  = "attributes: {model: {string: x}}, capacity: {memory: {value: 1Gi}}, taints: [{key: k, effect: NoSchedule}]"
	)
	unselected := strings.Replace(workload("Deployment", "rollbackTo: {revision: 1}"), "selector: {matchLabels: {app: web}},", "", 1)
	for older, current := range map[string]string{
		devices("v1beta1", "ResourceClaim", flat):                                             devices("v1", "ResourceClaim", exactly),
		devices("v1beta2", "ResourceClaim", exactly):                                          devices("v1", "ResourceClaim", exactly),
		devices("v1beta1", "ResourceClaimTemplate", "spec: {"+flat+"}"):                       devices("v1", "ResourceClaimTemplate", "spec: {"+exactly+"}"),
		devices("v1beta1", "ResourceSlice", pool+"devices: [{name: g, basic: {"+device+"}}]"): devices("v1", "ResourceSlice", pool+"devices: [{name: g, "+device+"}]"),
		devices("v1beta1", "DeviceClass", "selectors: [{cel: {expression: 'true'}}]"):         devices("v1", "DeviceClass", "selectors: [{cel: {expression: 'true'}}]"),
		devices("v1alpha3", "DeviceTaintRule", "taint: {key: k, effect: NoSchedule}"):         devices("v1", "DeviceTaintRule", "taint: {key: k, effect: NoSchedule}"),
		strings.Replace(unselected, "apps/v1", "extensions/v1beta1", 1):                       workload("Deployment", ""),
	} {
		same(t, mustRead(t, older).Objects, mustRead(t, current).Objects)
	}
	set := mustRead(t, "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {selector: {}}}")
	same(t, all[*policyv1.PodDisruptionBudget](set)[0].Spec.Selector, nil)
}
