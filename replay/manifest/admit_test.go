package manifest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/manifest"
)

const (
	template = "template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main}]}}"
	claim    = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
)

func workload(kind, more string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, %s, %s}}", kind, template, more)
}

func names[T eventlog.Object](objects []T) (names []string) {
	for _, object := range objects {
		names = append(names, object.GetName())
	}
	return names
}

func parse(t *testing.T, input string) *manifest.Set {
	t.Helper()
	set, err := manifest.Parse([]string{"-"}, strings.NewReader(input))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestServedObjectsStayAsTheyAre(t *testing.T) {
	const dump = `{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop, uid: u, resourceVersion: "5"},
  spec: {priorityClassName: gone, fromTheFuture: 1, containers: [{name: main, resources: {limits: {cpu: 1}}}]}}`
	set := mustRead(t, dump)
	same(t, set.Objects[:1], parse(t, dump).Objects)
	same(t, set.Objects[1].GetLabels(), map[string]string{corev1.LabelMetadataName: "shop"})
	same(t, set.Notes, []string{`standard input:1: Pod: ignored unknown field "spec.fromTheFuture"`})
}

func TestClassesComeFromTheCluster(t *testing.T) {
	cluster := mustRead(t, "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 7}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: default}}")
	set := parse(t, podYAML+"  priorityClassName: high\n")
	if err := set.Admit(cluster.Objects); err != nil {
		t.Fatal(err)
	}
	same(t, names(set.Objects), []string{"web"})
	same(t, *all[*corev1.Pod](set)[0].Spec.Priority, 7)
}

func TestDeploymentMakesAReplicaSetAndItsPods(t *testing.T) {
	set := mustRead(t, workload("Deployment", "replicas: 3"))
	replicaSet, pods := all[*appsv1.ReplicaSet](set)[0], all[*corev1.Pod](set)
	same(t, metav1.GetControllerOf(replicaSet).Name, "web")
	same(t, len(pods), 3)
	for _, pod := range pods {
		same(t, metav1.IsControlledBy(pod, replicaSet), true)
		same(t, pod.Labels, replicaSet.Spec.Selector.MatchLabels)
		same(t, "web-"+pod.Labels["pod-template-hash"], replicaSet.Name)
	}
}

func TestADumpMakesNoSecondSetOfPods(t *testing.T) {
	deployment := workload("Deployment", "replicas: 2")
	first := mustRead(t, deployment, strings.ReplaceAll(workload("StatefulSet", "volumeClaimTemplates: [{metadata: {name: data}, spec: "+claim+"}]"), "web", "db"))
	dump, err := json.Marshal(first.Objects)
	if err != nil {
		t.Fatal(err)
	}
	same(t, mustRead(t, string(dump), deployment).Objects, first.Objects)

	pods := all[*corev1.Pod](first)[:1]
	if dump, err = json.Marshal(pods); err != nil {
		t.Fatal(err)
	}
	same(t, all[*corev1.Pod](mustRead(t, deployment, string(dump))), pods)
}

func TestStatefulSetMakesPodsAndMissingClaims(t *testing.T) {
	set := mustRead(t, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-web-6}, spec: "+claim+"}",
		workload("StatefulSet", "replicas: 2, ordinals: {start: 5}, volumeClaimTemplates: [{metadata: {name: data}, spec: "+claim+"}]"))
	same(t, names(set.Objects), []string{"data-web-6", "web", "data-web-5", "web-5", "web-6", "default"})
	same(t, all[*corev1.Pod](set)[1].Spec.Volumes[0].PersistentVolumeClaim.ClaimName, "data-web-6")
}

func TestJobMakesThePodsThatRunAtOnce(t *testing.T) {
	for spec, want := range map[string]int{"": 1, "parallelism: 4": 4, "parallelism: 4, completions: 3": 3, "completions: 9": 1, "suspend: true": 0} {
		pods := all[*corev1.Pod](mustRead(t, "{apiVersion: batch/v1, kind: Job, metadata: {generateName: job-}, spec: {"+template+", "+spec+"}}"))
		same(t, len(pods), want)
		for _, pod := range pods {
			same(t, pod.Labels["job-name"], metav1.GetControllerOf(pod).Name)
		}
	}
}

func TestPodTemplatesMakeClaims(t *testing.T) {
	set := mustRead(t, podYAML+"  resourceClaims: [{name: gpu, resourceClaimTemplateName: one}]\n"+
		"  volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: "+claim+"}}}]",
		"{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: one}, "+
			"spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu}}]}}}}")
	pod, devices, scratch := all[*corev1.Pod](set)[0], all[*resourcev1.ResourceClaim](set)[0], all[*corev1.PersistentVolumeClaim](set)[0]
	same(t, *pod.Status.ResourceClaimStatuses[0].ResourceClaimName, devices.Name)
	same(t, devices.Spec.Devices.Requests[0].Exactly.Count, 1)
	same(t, scratch.Name, "web-scratch")
	same(t, metav1.IsControlledBy(devices, pod) && metav1.IsControlledBy(scratch, pod), true)
}

func TestClaimsBindAsTheControllerWould(t *testing.T) {
	volume := func(name, class, size string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, "+
			"spec: {storageClassName: %q, capacity: {storage: %s}, accessModes: [ReadWriteOnce]}}", name, class, size)
	}
	wants := func(name, more string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {%s, %s}", name, more, claim[1:])
	}
	set := mustRead(t, "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: p, volumeBindingMode: WaitForFirstConsumer}",
		volume("small", "", "1Gi"), volume("large", "", "9Gi"), volume("disk", "local", "1Gi"),
		wants("any", "storageClassName: ''"), wants("named", "volumeName: small"), wants("late", "storageClassName: local"), wants("none", "storageClassName: ''"))
	var got []string
	for _, c := range all[*corev1.PersistentVolumeClaim](set) {
		got = append(got, fmt.Sprintf("%s %s %s", c.Status.Phase, c.Spec.VolumeName, c.Annotations["pv.kubernetes.io/bind-completed"]))
	}
	same(t, got, []string{"Bound large yes", "Bound small yes", "Pending  ", "Pending  "})
	same(t, all[*corev1.PersistentVolume](set)[2].Status.Phase, corev1.VolumeAvailable)
	same(t, len(set.Notes), 1)
}

func TestBudgetWithNoStatusGetsOne(t *testing.T) {
	running := strings.Replace(workload("ReplicaSet", "replicas: 4"), "containers", "nodeName: a, containers", 1)
	for rest, want := range map[string]int32{
		"minAvailable: 1}": 3, "maxUnavailable: 30%}": 2, "minAvailable: 9}": 0, "minAvailable: 1}, status: {disruptionsAllowed: 0}": 0,
	} {
		set := mustRead(t, running, "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {selector: {}, "+rest+"}")
		same(t, all[*policyv1.PodDisruptionBudget](set)[0].Status.DisruptionsAllowed, want)
	}
}

func TestAllocatableComesFromCapacity(t *testing.T) {
	set := mustRead(t, "{apiVersion: v1, kind: Node, metadata: {name: a}, status: {capacity: {cpu: 4}}}")
	same(t, all[*corev1.Node](set)[0].Status.Allocatable.Cpu().String(), "4")
	same(t, set.Notes, []string{"standard input:1: Node a: status.allocatable has no pods, so no pod fits on this node"})
}
