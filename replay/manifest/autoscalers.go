package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
)

// autoscaler is the range in which a HorizontalPodAutoscaler or a KEDA ScaledObject keeps a workload's replicas.
type autoscaler struct {
	entry       *entry
	target      identity
	least, most int32
	// startsFromZero is false for a HorizontalPodAutoscaler, which leaves a workload with no replicas alone.
	startsFromZero bool
}

func newAutoscaler(e *entry, hpa *autoscalingv2.HorizontalPodAutoscaler) (*autoscaler, error) {
	if e.pastLimit != nil {
		return nil, e.pastLimit
	}
	hpa.Namespace = cmp.Or(hpa.Namespace, metav1.NamespaceDefault)
	target := hpa.Spec.ScaleTargetRef
	s := &autoscaler{
		entry:  e,
		target: identityOf(target.Kind, hpa.Namespace, target.Name),
		least:  ptr.Deref(hpa.Spec.MinReplicas, 1),
		most:   hpa.Spec.MaxReplicas,
	}
	return s, s.check("minReplicas", "maxReplicas")
}

// scaledObject is the part of KEDA's kind that gives the range.
type scaledObject struct {
	Metadata struct{ Annotations map[string]string }
	Spec     struct {
		ScaleTargetRef                   struct{ Kind, Name string }
		MinReplicaCount, MaxReplicaCount *int32
	}
}

func (d *document) decodeScaledObject(e *entry, data []byte) decoded {
	var object scaledObject
	if err := json.Unmarshal(data, &object); err != nil {
		return decoded{err: d.locate(d.Kind, err, func(data []byte) error { return json.Unmarshal(data, &scaledObject{}) })}
	}
	target := object.Spec.ScaleTargetRef
	s := &autoscaler{
		entry:          e,
		target:         identityOf(cmp.Or(target.Kind, kindDeployment), e.object.GetNamespace(), target.Name),
		least:          ptr.Deref(object.Spec.MinReplicaCount, 0),
		most:           ptr.Deref(object.Spec.MaxReplicaCount, 100),
		startsFromZero: true,
	}
	paused, err := strconv.ParseInt(object.Metadata.Annotations["autoscaling.keda.sh/paused-replicas"], 10, 32)
	if err == nil {
		s.least = int32(paused)
		s.most = int32(paused)
	}
	return decoded{autoscaler: s, err: s.check("minReplicaCount", "maxReplicaCount")}
}

func (s *autoscaler) check(leastField, mostField string) error {
	c := &checker{}
	c.require(specPath.Child("scaleTargetRef", "name"), s.target.key.Name != "")
	c.plain(specPath.Child("scaleTargetRef"), s.target.kind, s.target.key.Namespace, s.target.key.Name)
	c.within(specPath.Child(leastField), int64(s.least), 0, maxMadePods)
	c.within(specPath.Child(mostField), int64(s.most), int64(s.least), noLimit)
	return refusal(s.entry, c.problems)
}

// replicasOf returns where a workload keeps its count, or nil if it cannot be scaled.
func replicasOf(object eventlog.Object) **int32 {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return &o.Spec.Replicas
	case *appsv1.StatefulSet:
		return &o.Spec.Replicas
	case *appsv1.ReplicaSet:
		return &o.Spec.Replicas
	case *corev1.ReplicationController:
		return &o.Spec.Replicas
	}
	return nil
}

// scaleWorkloads brings each workload that is about to make pods into its autoscaler's range. It returns the other autoscalers.
func (a *admission) scaleWorkloads(autoscalers []*autoscaler) (others []*autoscaler) {
	for _, s := range autoscalers {
		target := a.inSet[s.target]
		if target == nil || a.owners[s.target] || replicasOf(target.object) == nil {
			others = append(others, s)
			continue
		}
		replicas := replicasOf(target.object)
		stated := ptr.Deref(*replicas, 1)
		scaled := min(max(stated, s.least), s.most)
		if scaled != stated && (stated > 0 || stated == 0 && s.startsFromZero) {
			*replicas = &scaled
			a.notes.add(target, fmt.Sprintf("has %d replicas, since its %s keeps it between %d and %d", scaled, s.entry.kind, s.least, s.most))
		}
	}
	return others
}

// scaleRunningWorkloads adds the pods that a new autoscaler would add to a workload that has pods already.
func (a *admission) scaleRunningWorkloads(autoscalers []*autoscaler) error {
	var running map[identity][]*corev1.Pod
	for _, s := range autoscalers {
		if s.entry.fromServer {
			continue
		}
		if running == nil {
			running = livePods(listAll[eventlog.Object](a))
		}
		pods := running[s.target]
		switch {
		case len(pods) == 0:
			a.notes.add(s.entry, "changes nothing, because its target has no pods here")
		case len(pods) >= int(s.least):
		default:
			if err := a.copyPod(s, pods[0], int(s.least)-len(pods)); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyPod stands in for the workload's template, which a cluster's record lacks.
func (a *admission) copyPod(s *autoscaler, like *corev1.Pod, count int) error {
	if err := a.countPods(s.entry, count); err != nil {
		return err
	}
	common := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: like.Namespace, GenerateName: s.target.key.Name + "-",
			Labels: like.Labels, Annotations: like.Annotations, OwnerReferences: like.OwnerReferences,
		},
		Spec:   like.Spec,
		Status: corev1.PodStatus{Phase: corev1.PodPending, QOSClass: like.Status.QOSClass},
	}
	common.Spec.NodeName = ""
	if err := a.reserve(s.entry, count*podBytes(&common, false)); err != nil {
		return err
	}
	a.notes.add(s.entry, fmt.Sprintf("adds %d pods to %s, to reach its minimum", count, s.target))
	if s.target.kind == kindStatefulSet {
		common.Name = like.Name
		return a.addOrdinals(s, &common, count)
	}
	for range count {
		if err := a.create(&entry{object: new(common), kind: kindPod, maker: s.entry, completed: true}); err != nil {
			return err
		}
	}
	return nil
}

// addOrdinals gives a StatefulSet the lowest ordinals that it lacks, each with its claims.
func (a *admission) addOrdinals(s *autoscaler, sibling *corev1.Pod, count int) error {
	namespace := sibling.Namespace
	set := cmp.Or(find[*appsv1.StatefulSet](a, namespace, s.target.key.Name), &appsv1.StatefulSet{})
	for index := 0; count > 0; index++ {
		pod, claims := OrdinalLike(sibling, s.target.key.Name, ordinalOf(set, index))
		if find[*corev1.Pod](a, namespace, pod.Name) != nil {
			continue
		}
		for _, names := range claims {
			like := find[*corev1.PersistentVolumeClaim](a, namespace, names.Sibling)
			if like == nil {
				continue
			}
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: names.Own, Labels: like.Labels}, Spec: like.Spec}
			claim.Spec.VolumeName = ""
			if err := a.ensureVolumeClaim(s.entry, claim); err != nil {
				return err
			}
		}
		if err := a.create(&entry{object: pod, kind: kindPod, maker: s.entry, completed: true}); err != nil {
			return err
		}
		count--
	}
	return nil
}
