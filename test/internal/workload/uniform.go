package workload

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

const uniformAppCount = 50

// Basic is like nodes, and pods of 50 apps that are all of one size.
func Basic(size Size) Workload { return uniform(size, plainPod) }

// Distinct is Basic where no two pods ask for the same.
func Distinct(size Size) Workload {
	return uniform(size, func(number int) *corev1.Pod {
		pod := plainPod(number)
		pod.Spec = podSpec(fmt.Sprint(50+number%251, "m"), fmt.Sprint(100+number%1021, "Mi"))
		return pod
	})
}

// Spread is Basic where each app must spread over zones, and prefers to spread over nodes.
func Spread(size Size) Workload {
	return uniform(size, func(number int) *corev1.Pod {
		pod := plainPod(number)
		peers := selectApp(pod.Labels["app"])
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: peers},
			{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: peers},
		}
		return pod
	})
}

// AntiAffinity is Basic where no two pods of an app may share a node.
func AntiAffinity(size Size) Workload {
	return uniform(size, func(number int) *corev1.Pod {
		pod := plainPod(number)
		pod.Spec.Affinity = onePerNode(selectApp(pod.Labels["app"]))
		return pod
	})
}

func uniform(size Size, newPod func(number int) *corev1.Pod) Workload {
	w := New(size.Nodes, size.Pods, func(add func(eventlog.Object)) {
		addUniformNodes(add, size.Nodes)
		for number := range size.Pods {
			add(newPod(number))
		}
	})
	w.LatePods = latePods(size, newPod)
	return w
}

func latePods(size Size, newPod func(number int) *corev1.Pod) (pods []*corev1.Pod) {
	for i := range size.LatePods {
		pods = append(pods, newPod(size.Pods+i))
	}
	return pods
}

func plainPod(number int) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: inDefaultNamespace(fmt.Sprintf("pod-%06d", number)), Spec: podSpec("100m", "500Mi")}
	pod.Labels = map[string]string{"app": fmt.Sprint("app-", number%uniformAppCount)}
	return pod
}

// VictimsPerPod is how many pods each one of Preemption's backlog must evict.
const VictimsPerPod = 2

// Preemption has four pods of low priority filling each node. Its backlog is a tenth of the pods that are asked for.
func Preemption(size Size) Workload {
	pods := min(size.Pods/10, size.Nodes)
	return New(size.Nodes, pods, func(add func(eventlog.Object)) {
		low := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "low"}, Value: 10}
		high := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "high"}, Value: 1000}
		add(low)
		add(high)
		addUniformNodes(add, size.Nodes)
		for i := range 4 * size.Nodes {
			node := nodeName(i / 4)
			pod := &corev1.Pod{ObjectMeta: inDefaultNamespace(fmt.Sprint(node, "-filler-", i%4)), Spec: specOfClass(low, "4")}
			pod.Spec.NodeName = node
			// With no kubelet, only a pod without a grace period ever leaves.
			pod.Spec.TerminationGracePeriodSeconds = new(int64(0))
			add(pod)
		}
		for number := range pods {
			pod := plainPod(number)
			pod.Spec = specOfClass(high, "8")
			add(pod)
		}
	})
}

func specOfClass(class *schedulingv1.PriorityClass, cpu string) corev1.PodSpec {
	spec := podSpec(cpu, "1Gi")
	spec.PriorityClassName = class.Name
	spec.Priority = new(class.Value)
	return spec
}

// Devices has a tenth of the nodes that are asked for, with eight devices each.
// Each pod claims one device, and the backlog takes three quarters of them.
func Devices(size Size) Workload {
	const driver, devicesPerNode = "gpu.example.com", 8
	nodes := max(size.Nodes/10, 1)
	devices := nodes * devicesPerNode
	size = Size{Nodes: nodes, Pods: devices * 3 / 4, LatePods: min(size.LatePods, devices/4)}
	newPod := func(number int) *corev1.Pod {
		pod := plainPod(number)
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new(pod.Name)}}
		return pod
	}
	w := New(size.Nodes, size.Pods, func(add func(eventlog.Object)) {
		selector := resourcev1.DeviceSelector{CEL: &resourcev1.CELDeviceSelector{Expression: `device.driver == "` + driver + `"`}}
		add(&resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: "gpu"}, Spec: resourcev1.DeviceClassSpec{Selectors: []resourcev1.DeviceSelector{selector}}})
		addUniformNodes(add, size.Nodes)
		for number := range size.Nodes {
			node := nodeName(number)
			slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: resourcev1.ResourceSliceSpec{
				Driver: driver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1},
			}}
			for i := range devicesPerNode {
				slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{Name: fmt.Sprint("gpu-", i)})
			}
			add(slice)
		}
		for number := range size.Pods + size.LatePods {
			claim := &resourcev1.ResourceClaim{ObjectMeta: inDefaultNamespace(plainPod(number).Name)}
			claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{
				DeviceClassName: "gpu", AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: 1,
			}}}
			add(claim)
		}
		for number := range size.Pods {
			add(newPod(number))
		}
	})
	w.LatePods = latePods(size, newPod)
	return w
}

// LocalVolumes gives each pod a claim that waits for it. There are as many free volumes, dealt out to the nodes in turn.
func LocalVolumes(size Size) Workload {
	const class = "local"
	return New(size.Nodes, size.Pods, func(add func(eventlog.Object)) {
		add(&storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: class}, Provisioner: "kubernetes.io/no-provisioner",
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		})
		addUniformNodes(add, size.Nodes)
		modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		capacity := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")}
		for number := range size.Pods {
			name := fmt.Sprintf("disk-%06d", number)
			onNode := nodesLabelled(corev1.LabelHostname, nodeName(number%size.Nodes))
			add(&corev1.PersistentVolume{
				ObjectMeta: metav1.ObjectMeta{Name: name},
				Spec: corev1.PersistentVolumeSpec{
					StorageClassName: class, AccessModes: modes, Capacity: capacity,
					PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/" + name}},
					NodeAffinity:           &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{onNode}}},
				},
				Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeAvailable},
			})
		}
		for number := range size.Pods {
			pod := plainPod(number)
			add(&corev1.PersistentVolumeClaim{
				ObjectMeta: inDefaultNamespace(pod.Name),
				Spec: corev1.PersistentVolumeClaimSpec{
					StorageClassName: new(class), AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: capacity},
				},
				Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending},
			})
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name}}
			pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
			add(pod)
		}
	})
}
