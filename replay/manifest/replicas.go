package manifest

import (
	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog/trim"
)

// These bound what all workloads together may make, because a few lines of YAML can ask for more than any machine holds.
const (
	maxMadePods = 200_000
	// maxMadeBytes is the memory that the content of pods and claims may take, beyond what any pod takes.
	maxMadeBytes = 512 << 20
)

// replicas describes the pods that a workload asks for.
type replicas struct {
	count    int
	template *corev1.PodTemplateSpec
	// customize, if set, gives the pod with this index what sets it apart from the others. It must replace the maps and
	// slices that it changes, because the pods share them.
	customize func(pod *corev1.Pod, index int) error
	// ownVolumes says that customize gives each pod different volumes.
	ownVolumes bool
}

// makePods admits the first pod in full. The others share its completed spec, and are not checked again.
func (a *admission) makePods(workload *entry, wanted replicas) error {
	if err := a.countPods(workload, wanted.count); err != nil {
		return err
	}
	ownSelectors := wanted.customize != nil && len(labelKeysOf(&wanted.template.Spec)) > 0
	var first *corev1.Pod
	for index := range wanted.count {
		// An index may become part of a name or a label, which is longest in the last pod. So that one is checked too.
		isLastCustomized := wanted.customize != nil && index == wanted.count-1
		isCopy := first != nil && !isLastCustomized
		pod := &corev1.Pod{ObjectMeta: madeBy(workload, &wanted.template.ObjectMeta)}
		pod.GenerateName = workload.object.GetName() + "-"
		if isCopy {
			pod.Generation = first.Generation
			pod.Spec = first.Spec
			pod.Status = corev1.PodStatus{Phase: first.Status.Phase, QOSClass: first.Status.QOSClass}
		} else {
			wanted.template.Spec.DeepCopyInto(&pod.Spec)
		}
		if wanted.customize != nil {
			if err := wanted.customize(pod, index); err != nil {
				return err
			}
		}
		if isCopy && ownSelectors {
			resetSelectors(pod, &wanted.template.Spec)
		}
		if err := a.create(&entry{object: pod, kind: kindPod, maker: workload, completed: isCopy}); err != nil {
			return err
		}
		if first == nil {
			first = pod
			if err := a.reserve(workload, wanted.count*podBytes(pod, wanted.ownVolumes || ownSelectors)); err != nil {
				return err
			}
		}
	}
	return nil
}

// resetSelectors replaces the selectors that hold the first pod's labels with ones that hold this pod's.
func resetSelectors(pod *corev1.Pod, template *corev1.PodSpec) {
	own := (&corev1.PodSpec{Affinity: template.Affinity, TopologySpreadConstraints: template.TopologySpreadConstraints}).DeepCopy()
	pod.Spec.Affinity = own.Affinity
	pod.Spec.TopologySpreadConstraints = own.TopologySpreadConstraints
	mergeLabelKeys(pod)
}

var trimmer = trim.NewTrimmer(nil)

// podBytes estimates the memory that the scheduler's state needs for a pod's content. The state holds the trimmed bytes of
// each pod, and decodes its labels. It decodes a spec only once for all the pods that share it.
func podBytes(pod *corev1.Pod, ownSpec bool) int {
	const labelBytes, containerBytes = 64, 400
	record, _ := trimmer.Record(pod) // It fails only for a resourceVersion, which a made pod lacks.
	total := 2*len(record.Object) + labelBytes*len(pod.Labels)
	if ownSpec {
		total += 2*len(record.Object) + containerBytes*(len(pod.Spec.Containers)+len(pod.Spec.InitContainers)+len(pod.Spec.Volumes))
	}
	return total
}

// countPods counts pods against maxMadePods.
func (a *admission) countPods(workload *entry, count int) error {
	a.madePods += count
	if a.madePods > maxMadePods {
		return errors.Newf("%s: the workloads ask for more than %d pods in all", workload, maxMadePods)
	}
	return nil
}

// reserve counts memory against maxMadeBytes.
func (a *admission) reserve(workload *entry, bytes int) error {
	a.madeBytes += bytes
	if a.madeBytes <= maxMadeBytes {
		return nil
	}
	err := errors.Newf("%s: the pods and claims that the workloads ask for would take more than %d MiB", workload, maxMadeBytes>>20)
	return errors.WithHint(err, "Ask for fewer replicas, or make the pod template smaller.")
}
