package trim

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1alpha3 "k8s.io/api/scheduling/v1alpha3"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// trimBudget keeps both generations, because an eviction is refused while they differ.
func trimBudget(budget *policyv1.PodDisruptionBudget, meta metav1.ObjectMeta) *policyv1.PodDisruptionBudget {
	meta.Generation = budget.Generation
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: meta,
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   budget.Spec.Selector,
			MinAvailable:               budget.Spec.MinAvailable,
			MaxUnavailable:             budget.Spec.MaxUnavailable,
			UnhealthyPodEvictionPolicy: budget.Spec.UnhealthyPodEvictionPolicy,
		},
		Status: policyv1.PodDisruptionBudgetStatus{
			ObservedGeneration: budget.Status.ObservedGeneration,
			DisruptionsAllowed: budget.Status.DisruptionsAllowed,
			DisruptedPods:      budget.Status.DisruptedPods,
			CurrentHealthy:     budget.Status.CurrentHealthy,
			DesiredHealthy:     budget.Status.DesiredHealthy,
			ExpectedPods:       budget.Status.ExpectedPods,
		},
	}
}

// trimReplicaSet keeps the conditions, since ReplicaFailure says why pods are missing. The counts of pods are left
// out, here and in the other controllers: they change with every pod, and the pods themselves are recorded.
func trimReplicaSet(set *appsv1.ReplicaSet, meta metav1.ObjectMeta) *appsv1.ReplicaSet {
	kept := &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: set.Spec.Selector, Replicas: set.Spec.Replicas}}
	for _, c := range set.Status.Conditions {
		kept.Status.Conditions = append(kept.Status.Conditions, appsv1.ReplicaSetCondition{Type: c.Type, Status: c.Status, Reason: c.Reason})
	}
	return kept
}

func trimReplicationController(controller *corev1.ReplicationController, meta metav1.ObjectMeta) *corev1.ReplicationController {
	return &corev1.ReplicationController{ObjectMeta: meta, Spec: corev1.ReplicationControllerSpec{
		Selector: controller.Spec.Selector,
		Replicas: controller.Spec.Replicas,
	}}
}

func trimStatefulSet(set *appsv1.StatefulSet, meta metav1.ObjectMeta) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
		Selector:            set.Spec.Selector,
		Replicas:            set.Spec.Replicas,
		PodManagementPolicy: set.Spec.PodManagementPolicy,
		UpdateStrategy:      set.Spec.UpdateStrategy,
		Ordinals:            set.Spec.Ordinals,
	}}
}

// trimDaemonSet keeps the template, which says what a new node would run.
func (t *Trimmer) trimDaemonSet(set *appsv1.DaemonSet, meta metav1.ObjectMeta) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{
		Selector:       set.Spec.Selector,
		Template:       t.trimTemplate(&set.Spec.Template),
		UpdateStrategy: set.Spec.UpdateStrategy,
	}}
}

// trimDeployment keeps the template, which tells an update that starts a rollout from one that only scales.
func (t *Trimmer) trimDeployment(deployment *appsv1.Deployment, meta metav1.ObjectMeta) *appsv1.Deployment {
	spec := &deployment.Spec
	kept := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: spec.Replicas,
		Selector: spec.Selector,
		Template: t.trimTemplate(&spec.Template),
		Strategy: spec.Strategy,
		Paused:   spec.Paused,
	}}
	for _, c := range deployment.Status.Conditions {
		kept.Status.Conditions = append(kept.Status.Conditions, appsv1.DeploymentCondition{Type: c.Type, Status: c.Status, Reason: c.Reason})
	}
	return kept
}

func (t *Trimmer) trimTemplate(template *corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: template.Labels, Annotations: t.keptAnnotations(eventlog.KindPod, template.Annotations)},
		Spec:       trimPodSpec(&template.Spec),
	}
}

// trimJob keeps what decides whether a lost pod is replaced. The counts of active
// and succeeded pods are left out: they would cost an event for each step of each pod.
func trimJob(job *batchv1.Job, meta metav1.ObjectMeta) *batchv1.Job {
	spec := &job.Spec
	kept := &batchv1.Job{
		ObjectMeta: meta,
		Spec: batchv1.JobSpec{
			Parallelism:          spec.Parallelism,
			Completions:          spec.Completions,
			CompletionMode:       spec.CompletionMode,
			Suspend:              spec.Suspend,
			BackoffLimit:         spec.BackoffLimit,
			BackoffLimitPerIndex: spec.BackoffLimitPerIndex,
			MaxFailedIndexes:     spec.MaxFailedIndexes,
			PodFailurePolicy:     spec.PodFailurePolicy,
			PodReplacementPolicy: spec.PodReplacementPolicy,
			ManagedBy:            spec.ManagedBy,
			Scheduling:           spec.Scheduling,
		},
		Status: batchv1.JobStatus{Failed: job.Status.Failed},
	}
	for _, c := range job.Status.Conditions {
		if c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed {
			kept.Status.Conditions = append(kept.Status.Conditions, batchv1.JobCondition{Type: c.Type, Status: c.Status, Reason: c.Reason})
		}
	}
	return kept
}

func trimPodGroup(group *schedulingv1beta1.PodGroup, meta metav1.ObjectMeta) *schedulingv1beta1.PodGroup {
	spec := &group.Spec
	meta.Generation = group.Generation
	return &schedulingv1beta1.PodGroup{
		ObjectMeta: meta,
		Spec: schedulingv1beta1.PodGroupSpec{
			ParentCompositePodGroupName: spec.ParentCompositePodGroupName,
			WorkloadRef:                 spec.WorkloadRef,
			SchedulingPolicy:            spec.SchedulingPolicy,
			SchedulingConstraints:       spec.SchedulingConstraints,
			ResourceClaims:              spec.ResourceClaims,
			DisruptionMode:              spec.DisruptionMode,
			PriorityClassName:           spec.PriorityClassName,
			Priority:                    spec.Priority,
			PreemptionPolicy:            spec.PreemptionPolicy,
		},
		Status: schedulingv1beta1.PodGroupStatus{
			Conditions:            trimConditions(group.Status.Conditions),
			ResourceClaimStatuses: group.Status.ResourceClaimStatuses,
		},
	}
}

func trimCompositeGroup(group *schedulingv1alpha3.CompositePodGroup, meta metav1.ObjectMeta) *schedulingv1alpha3.CompositePodGroup {
	spec := &group.Spec
	meta.Generation = group.Generation
	return &schedulingv1alpha3.CompositePodGroup{
		ObjectMeta: meta,
		Spec: schedulingv1alpha3.CompositePodGroupSpec{
			ParentCompositePodGroupName: spec.ParentCompositePodGroupName,
			WorkloadRef:                 spec.WorkloadRef,
			SchedulingPolicy:            spec.SchedulingPolicy,
			SchedulingConstraints:       spec.SchedulingConstraints,
			DisruptionMode:              spec.DisruptionMode,
			PriorityClassName:           spec.PriorityClassName,
			Priority:                    spec.Priority,
			PreemptionPolicy:            spec.PreemptionPolicy,
		},
		Status: schedulingv1alpha3.CompositePodGroupStatus{Conditions: trimConditions(group.Status.Conditions)},
	}
}

// RevisionNumber reads a ReplicaSet's RevisionAnnotation. It is 0 if there is none, as in a log that did not record it.
func RevisionNumber(set *appsv1.ReplicaSet) int {
	number, _ := strconv.Atoi(set.Annotations[RevisionAnnotation])
	return number
}
