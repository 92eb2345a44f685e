package scale

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const namespace = metav1.NamespaceDefault

func nodeName(i int) string {
	return fmt.Sprintf("ip-10-%d-%d-%d.eu-west-1.compute.internal", i%3, i/250, i%250)
}

func node(i int) *corev1.Node {
	n := cluster.Node(nodeName(i), "32", "128Gi", "kubernetes.io/os=linux", "kubernetes.io/arch=amd64",
		"node.kubernetes.io/instance-type=m6i.8xlarge", "topology.kubernetes.io/region=eu-west-1",
		fmt.Sprintf("topology.kubernetes.io/zone=eu-west-1%c", 'a'+i%3))
	for j := range 10 {
		n.Status.Images = append(n.Status.Images, corev1.ContainerImage{Names: []string{image(fmt.Sprint("service-", (i+j*37)%500))}, SizeBytes: 200 << 20})
	}
	return n
}

func image(app string) string { return "registry.example/shop/" + app + ":1.42.0" }

// replica is a pod as a Deployment's ReplicaSet creates it, with what admission adds.
func replica(app string) *corev1.Pod {
	hash, token := rand.String(10), "kube-api-access-"+rand.String(5)
	pod := cluster.Pod("", "100m", "256Mi", "app.kubernetes.io/name="+app, "app.kubernetes.io/part-of=shop", "pod-template-hash="+hash)
	pod.GenerateName = app + "-" + hash + "-"
	pod.Annotations = map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": "9090"}
	pod.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-" + hash, UID: uuid.NewUUID(), Controller: new(true), BlockOwnerDeletion: new(true),
	}}
	pod.Spec.Volumes = []corev1.Volume{{Name: token, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}}}},
	}}}}
	main := &pod.Spec.Containers[0]
	main.Name, main.Image = app, image(app)
	main.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: main.Resources.Requests[corev1.ResourceMemory]}
	main.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}}
	main.Env = []corev1.EnvVar{{Name: "LOG_LEVEL", Value: "info"}, {Name: "DATABASE_HOST", Value: "postgres.shop.svc"}}
	main.VolumeMounts = []corev1.VolumeMount{{Name: token, ReadOnly: true, MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}}
	main.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromString("http")}}}
	return pod
}

// stage is one of the statuses that a kubelet reports in a pod's life.
type stage int

const (
	creating stage = iota
	started
	ready
	exited
)

// report sets a bound pod's status as its kubelet would.
func report(pod *corev1.Pod, at stage) {
	now, status, main := metav1.Now(), &pod.Status, &pod.Spec.Containers[0]
	container := corev1.ContainerStatus{Name: main.Name, Image: main.Image, Ready: at == ready, Started: new(at == started || at == ready)}
	switch at {
	case creating:
		status.StartTime, status.HostIP = &now, "10.0.0.1"
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	case started, ready:
		status.Phase, status.PodIP = corev1.PodRunning, "10.64.0.1"
		container.State.Running = &corev1.ContainerStateRunning{StartedAt: *status.StartTime}
		container.ContainerID, container.Resources, container.AllocatedResources = "containerd://"+string(pod.UID), &main.Resources, main.Resources.Requests
	case exited:
		status.Phase = corev1.PodSucceeded
		container.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: *status.StartTime, FinishedAt: now}
	}
	condition := func(kind corev1.PodConditionType, holds bool) corev1.PodCondition {
		if holds {
			return corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now}
		}
		return corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: now}
	}
	status.ContainerStatuses = []corev1.ContainerStatus{container}
	status.Conditions = []corev1.PodCondition{
		condition(corev1.PodReadyToStartContainers, *container.Started), condition(corev1.PodInitialized, true),
		condition(corev1.PodReady, at == ready), condition(corev1.ContainersReady, at == ready), condition(corev1.PodScheduled, true),
	}
}
