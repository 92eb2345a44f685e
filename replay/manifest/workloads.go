package manifest

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/cockroachdb/errors"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// maxMadePods keeps a slip in replicas from exhausting memory.
const maxMadePods = 200_000

// expand makes a workload's pods.
func (a *admission) expand(e *entry) error {
	if a.owners[e.id()] || e.object.GetDeletionTimestamp() != nil {
		return nil
	}
	switch o := e.object.(type) {
	case *appsv1.Deployment:
		return a.expandDeployment(e, o)
	case *appsv1.ReplicaSet:
		return a.replicate(e, o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template, nil)
	case *corev1.ReplicationController:
		template := valueOr(o.Spec.Template, corev1.PodTemplateSpec{})
		return a.replicate(e, o.Spec.Replicas, &metav1.LabelSelector{MatchLabels: o.Spec.Selector}, &template, nil)
	case *appsv1.StatefulSet:
		revision := o.Name[:min(len(o.Name), 52)] + "-" + templateHash(&o.Spec.Template)
		return a.replicate(e, o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template, func(pod *corev1.Pod, index int) error {
			return a.shapeStatefulPod(e, o, pod, index, revision)
		})
	case *batchv1.Job:
		return a.expandJob(e, o)
	case *appsv1.DaemonSet:
		a.tally.add(e, "a DaemonSet's pods are not made, and count only if they are listed")
	}
	return nil
}

func (a *admission) expandDeployment(e *entry, deployment *appsv1.Deployment) error {
	spec := deployment.Spec.DeepCopy()
	if err := checkReplicated(e, spec.Replicas, spec.Selector, &spec.Template); err != nil {
		return err
	}
	hash := templateHash(&spec.Template)
	label := map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: hash}
	spec.Template.Labels, spec.Selector.MatchLabels = with(spec.Template.Labels, label), with(spec.Selector.MatchLabels, label)
	meta := madeBy(e, &metav1.ObjectMeta{Labels: spec.Template.Labels})
	meta.Name = deployment.Name + "-" + hash
	return a.make(e, kindReplicaSet, &appsv1.ReplicaSet{
		ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template},
	})
}

func templateHash(template *corev1.PodTemplateSpec) string {
	encoded, _ := template.DeepCopy().Marshal() // a decoded object always marshals
	return letters(encoded, 10)
}

// isEmpty reports whether a template is as a log holds it, so that no pod can be made from it.
func isEmpty(template *corev1.PodTemplateSpec) bool {
	return equality.Semantic.DeepEqual(template, &corev1.PodTemplateSpec{})
}

func (a *admission) replicate(e *entry, replicas *int32, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec, shape func(*corev1.Pod, int) error) error {
	if (e.served || replicas == nil) && isEmpty(template) {
		return nil
	}
	if err := checkReplicated(e, replicas, selector, template); err != nil {
		return err
	}
	return a.makePods(e, int(valueOr(replicas, 1)), template, shape)
}

func checkReplicated(e *entry, replicas *int32, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) error {
	c := &checker{}
	c.within(specPath.Child("replicas"), int64(valueOr(replicas, 1)), 0, maxMadePods)
	c.require(specPath.Child("template", "spec", "containers"), len(template.Spec.Containers) > 0)
	c.require(specPath.Child("selector"), selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0)
	c.labelSelector(specPath.Child("selector"), selector)
	if parsed, err := metav1.LabelSelectorAsSelector(selector); err == nil && selector != nil && !parsed.Matches(labels.Set(template.Labels)) {
		c.invalid(specPath.Child("selector"), parsed.String(), "does not match the labels of spec.template")
	}
	return refusal(e, c.problems)
}

// makePods calls shape, if there is one, on each pod before it is admitted.
func (a *admission) makePods(e *entry, count int, template *corev1.PodTemplateSpec, shape func(*corev1.Pod, int) error) error {
	if a.madePods += count; a.madePods > maxMadePods {
		return errors.Newf("%s: the workloads ask for more than %d pods in all", e, maxMadePods)
	}
	for _, index := range a.missing(e, count) {
		own := template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: madeBy(e, &own.ObjectMeta), Spec: own.Spec}
		pod.GenerateName = e.object.GetName() + "-"
		if shape != nil {
			if err := shape(pod, index); err != nil {
				return err
			}
		}
		if err := a.make(e, kindPod, pod); err != nil {
			return err
		}
	}
	return nil
}

func ordinalOf(set *appsv1.StatefulSet, index int) string {
	return strconv.Itoa(index + int(valueOr(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start))
}

func (a *admission) shapeStatefulPod(e *entry, set *appsv1.StatefulSet, pod *corev1.Pod, index int, revision string) error {
	ordinal := ordinalOf(set, index)
	pod.Name = set.Name + "-" + ordinal
	pod.Labels = with(pod.Labels, map[string]string{
		appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: ordinal, appsv1.StatefulSetRevisionLabel: revision,
	})
	for i := range set.Spec.VolumeClaimTemplates {
		template := set.Spec.VolumeClaimTemplates[i].DeepCopy()
		claim := &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: set.Namespace, Name: template.Name + "-" + pod.Name,
			Labels: with(template.Labels, set.Spec.Selector.MatchLabels), Annotations: template.Annotations,
		}}
		if err := a.ensureVolumeClaim(e, claim); err != nil {
			return err
		}
		others := slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == template.Name })
		pod.Spec.Volumes = slices.Insert(others, min(i, len(others)), corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
	return nil
}

// expandJob makes the pods that run at once.
func (a *admission) expandJob(e *entry, job *batchv1.Job) error {
	spec := &job.Spec
	if e.served && isEmpty(&spec.Template) {
		return nil
	}
	parallelism := valueOr(spec.Parallelism, 1)
	completions := valueOr(spec.Completions, parallelism)
	c := &checker{}
	c.within(specPath.Child("parallelism"), int64(parallelism), 0, noLimit)
	c.within(specPath.Child("completions"), int64(completions), 0, noLimit)
	finished := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
	if len(c.problems) > 0 || finished || valueOr(spec.Suspend, false) {
		return refusal(e, c.problems)
	}
	count := max(0, min(parallelism, completions-job.Status.Succeeded))
	return a.makePods(e, int(count), &spec.Template, func(pod *corev1.Pod, index int) error {
		if !valueOr(spec.ManualSelector, false) {
			pod.Labels = with(pod.Labels, map[string]string{
				batchv1.JobNameLabel: job.Name, "job-name": job.Name, batchv1.ControllerUidLabel: string(job.UID), "controller-uid": string(job.UID),
			})
		}
		if valueOr(spec.CompletionMode, "") == batchv1.IndexedCompletion {
			pod.GenerateName = fmt.Sprintf("%s-%d-", job.Name, index)
			metav1.SetMetaDataLabel(&pod.ObjectMeta, batchv1.JobCompletionIndexAnnotation, strconv.Itoa(index))
		}
		return nil
	})
}
