package manifest

import (
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
)

// customGroupKind returns the kind of the coscheduling plugin's or Volcano's PodGroup. Only the apiVersion tells them from Kubernetes' own.
func customGroupKind(t metav1.TypeMeta) (eventlog.Kind, bool) {
	for _, kind := range []eventlog.Kind{eventlog.KindCoschedulingPodGroup, eventlog.KindVolcanoPodGroup} {
		if kind.GroupVersionKind() == t.GroupVersionKind() {
			return kind, true
		}
	}
	return 0, false
}

// completeGroup derives a group's priority as admission does a pod's.
func (a *admission) completeGroup(c *checker, group *schedulingv1beta1.PodGroup) {
	spec := &group.Spec
	if gang := spec.SchedulingPolicy.Gang; gang != nil {
		c.within(specPath.Child("schedulingPolicy", "gang", "minCount"), int64(gang.MinCount), 1, noLimit)
	}
	if constraints := spec.SchedulingConstraints; constraints != nil {
		path := specPath.Child("schedulingConstraints", "topology")
		if len(constraints.Topology) > 1 {
			c.invalid(path, len(constraints.Topology), "must have at most one key")
		}
		for i, topology := range constraints.Topology {
			c.require(path.Index(i).Child("key"), topology.Key != "")
		}
	}
	asPod := corev1.PodSpec{
		PriorityClassName: spec.PriorityClassName, Priority: spec.Priority, PreemptionPolicy: (*corev1.PreemptionPolicy)(spec.PreemptionPolicy),
	}
	a.applyPriority(c, &asPod)
	spec.PriorityClassName = asPod.PriorityClassName
	spec.Priority = asPod.Priority
	spec.PreemptionPolicy = (*schedulingv1beta1.PreemptionPolicy)(asPod.PreemptionPolicy)
}

func checkCustomGroup(c *checker, spec *podgroup.CustomSpec) {
	c.within(specPath.Child("minMember"), int64(spec.MinMember), 0, noLimit)
	c.quantities(specPath.Child("minResources"), spec.MinResources)
	for _, role := range slices.Sorted(maps.Keys(spec.MinTaskMember)) {
		c.within(specPath.Child("minTaskMember").Key(role), int64(spec.MinTaskMember[role]), 0, noLimit)
	}
}

// makeGroupOfJob does what the Job controller does for a Job with spec.scheduling. It returns the template for the Job's pods.
func (a *admission) makeGroupOfJob(e *entry, job *batchv1.Job) (*corev1.PodTemplateSpec, error) {
	template := &job.Spec.Template
	if job.Spec.Scheduling == nil || template.Spec.SchedulingGroup != nil || a.hasItsPods(e) {
		return template, nil
	}
	group := &schedulingv1beta1.PodGroup{
		ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: job.Name, OwnerReferences: controlledBy(e)},
		Spec:       groupSpecOf(&job.Spec),
	}
	kind := eventlog.KindPodGroup.String()
	if a.inSet[identityOf(kind, job.Namespace, job.Name)] != nil {
		group.Name += "-" + hashToName([]byte(job.UID), 5)
	}
	template = template.DeepCopy()
	template.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: new(group.Name)}
	return template, a.create(&entry{object: group, kind: kind, maker: e})
}

func groupSpecOf(job *batchv1.JobSpec) schedulingv1beta1.PodGroupSpec {
	asked, pod := job.Scheduling, &job.Template.Spec
	spec := schedulingv1beta1.PodGroupSpec{PriorityClassName: pod.PriorityClassName, Priority: pod.Priority}
	if asked.SchedulingPolicy != nil && asked.SchedulingPolicy.Gang != nil {
		minimum := ptr.Deref(asked.SchedulingPolicy.Gang.MinCount, max(ptr.Deref(job.Parallelism, 1), 1))
		spec.SchedulingPolicy.Gang = &schedulingv1beta1.GangSchedulingPolicy{MinCount: minimum}
	} else {
		spec.SchedulingPolicy.Basic = &schedulingv1beta1.BasicSchedulingPolicy{}
	}
	if asked.SchedulingConstraints != nil {
		spec.SchedulingConstraints = &schedulingv1beta1.PodGroupSchedulingConstraints{}
		for _, topology := range asked.SchedulingConstraints.Topology {
			spec.SchedulingConstraints.Topology = append(spec.SchedulingConstraints.Topology, schedulingv1beta1.TopologyConstraint(topology))
		}
	}
	if asked.DisruptionMode != nil && asked.DisruptionMode.All != nil {
		spec.DisruptionMode = &schedulingv1beta1.DisruptionMode{All: &schedulingv1beta1.AllDisruptionMode{}}
	}
	for _, claim := range asked.ResourceClaims {
		spec.ResourceClaims = append(spec.ResourceClaims, schedulingv1beta1.PodGroupResourceClaim(claim))
	}
	return spec
}
