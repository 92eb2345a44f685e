package manifest

import (
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// expand makes a workload's pods.
func (a *admission) expand(e *entry) error {
	if a.owners[e.id()] || e.object.GetDeletionTimestamp() != nil {
		return nil
	}
	switch o := e.object.(type) {
	case *appsv1.Deployment:
		return a.expandDeployment(e, o)
	case *appsv1.ReplicaSet:
		return a.replicate(e, o.Spec.Replicas, o.Spec.Selector, replicas{template: &o.Spec.Template})
	case *corev1.ReplicationController:
		template := ptr.Deref(o.Spec.Template, corev1.PodTemplateSpec{})
		return a.replicate(e, o.Spec.Replicas, &metav1.LabelSelector{MatchLabels: o.Spec.Selector}, replicas{template: &template})
	case *appsv1.StatefulSet:
		revision := o.Name[:min(len(o.Name), 52)] + "-" + templateHash(&o.Spec.Template)
		return a.replicate(e, o.Spec.Replicas, o.Spec.Selector, replicas{
			template:   &o.Spec.Template,
			customize:  func(pod *corev1.Pod, index int) error { return a.customizeStatefulPod(e, o, pod, index, revision) },
			ownVolumes: len(o.Spec.VolumeClaimTemplates) > 0,
		})
	case *batchv1.Job:
		return a.expandJob(e, o)
	case *batchv1.CronJob:
		return a.expandCronJob(e, o)
	case *appsv1.DaemonSet:
		if !e.fromServer { // addDaemonPods makes the pods, once all nodes are known.
			return checkReplicated(e, nil, o.Spec.Selector, &o.Spec.Template)
		}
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
	spec.Template.Labels = labels.Merge(spec.Template.Labels, label)
	spec.Selector.MatchLabels = labels.Merge(spec.Selector.MatchLabels, label)
	meta := madeBy(e, &metav1.ObjectMeta{Labels: spec.Template.Labels})
	meta.Name = deployment.Name + "-" + hash
	replicaSet := &appsv1.ReplicaSet{
		ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template},
	}
	return a.create(&entry{object: replicaSet, kind: kindReplicaSet, maker: e})
}

func templateHash(template *corev1.PodTemplateSpec) string {
	encoded, _ := template.DeepCopy().Marshal() // A decoded object always marshals.
	return hashToName(encoded, 10)
}

// isEmpty reports whether a template is as a log holds it, so that no pod can be made from it.
func isEmpty(template *corev1.PodTemplateSpec) bool {
	return equality.Semantic.DeepEqual(template, &corev1.PodTemplateSpec{})
}

// replicate makes the pods of a workload that has spec.replicas and spec.selector.
func (a *admission) replicate(e *entry, count *int32, selector *metav1.LabelSelector, wanted replicas) error {
	if (e.fromServer || count == nil) && isEmpty(wanted.template) {
		return nil
	}
	if err := checkReplicated(e, count, selector, wanted.template); err != nil {
		return err
	}
	wanted.count = int(ptr.Deref(count, 1))
	return a.makePods(e, wanted)
}

func checkReplicated(e *entry, count *int32, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) error {
	c := &checker{}
	c.within(specPath.Child("replicas"), int64(ptr.Deref(count, 1)), 0, maxMadePods)
	c.require(specPath.Child("template", "spec", "containers"), len(template.Spec.Containers) > 0)
	c.require(specPath.Child("selector"), selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0)
	c.labelSelector(specPath.Child("selector"), selector)
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err == nil && selector != nil && !parsed.Matches(labels.Set(template.Labels)) {
		c.invalid(specPath.Child("selector"), parsed.String(), "does not match the labels of spec.template")
	}
	return refusal(e, c.problems)
}

func ordinalOf(set *appsv1.StatefulSet, index int) string {
	return strconv.Itoa(index + int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start))
}

func (a *admission) customizeStatefulPod(e *entry, set *appsv1.StatefulSet, pod *corev1.Pod, index int, revision string) error {
	ordinal := ordinalOf(set, index)
	pod.Name = set.Name + "-" + ordinal
	pod.Labels = labels.Merge(pod.Labels, map[string]string{
		appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: ordinal, appsv1.StatefulSetRevisionLabel: revision,
	})
	var volumes []corev1.Volume
	replaced := map[string]bool{}
	for i := range set.Spec.VolumeClaimTemplates {
		template := set.Spec.VolumeClaimTemplates[i].DeepCopy()
		claim := &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: set.Namespace, Name: template.Name + "-" + pod.Name,
			Labels: labels.Merge(template.Labels, set.Spec.Selector.MatchLabels), Annotations: template.Annotations,
		}}
		if err := a.ensureVolumeClaim(e, claim); err != nil {
			return err
		}
		replaced[template.Name] = true
		volumes = append(volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
	if len(volumes) > 0 {
		others := slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(volume corev1.Volume) bool { return replaced[volume.Name] })
		pod.Spec.Volumes = slices.Concat(volumes, others)
	}
	return nil
}

// expandCronJob makes the Job of one run.
func (a *admission) expandCronJob(e *entry, cron *batchv1.CronJob) error {
	if a.hasItsPods(e) {
		return nil
	}
	if ptr.Deref(cron.Spec.Suspend, false) {
		a.reportMissing(e, "it is suspended")
		a.missing[len(a.missing)-1].Idle = true
		return nil
	}
	template := cron.Spec.JobTemplate.DeepCopy()
	job := &batchv1.Job{ObjectMeta: madeBy(e, &template.ObjectMeta), Spec: template.Spec}
	job.Name = cron.Name + "-00000000" // A real name ends in the minute of the run, and explain goes by that form.
	a.notes.add(e, "counted as one run")
	return a.create(&entry{object: job, kind: kindJob, maker: e})
}

// expandJob makes the pods that run at once.
func (a *admission) expandJob(e *entry, job *batchv1.Job) error {
	spec := &job.Spec
	if e.fromServer && isEmpty(&spec.Template) {
		return nil
	}
	parallelism := ptr.Deref(spec.Parallelism, 1)
	completions := ptr.Deref(spec.Completions, parallelism)
	c := &checker{}
	c.within(specPath.Child("parallelism"), int64(parallelism), 0, noLimit)
	c.within(specPath.Child("completions"), int64(completions), 0, noLimit)
	finished := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
	if len(c.problems) > 0 || finished {
		return refusal(e, c.problems)
	}
	if ptr.Deref(spec.Suspend, false) {
		if !a.hasItsPods(e) {
			a.reportMissing(e, "it is suspended, and makes them only when it is resumed or a queue admits it")
		}
		return nil
	}
	count := max(0, min(parallelism, completions-job.Status.Succeeded))
	customize := func(pod *corev1.Pod, index int) error {
		if !ptr.Deref(spec.ManualSelector, false) {
			pod.Labels = labels.Merge(pod.Labels, map[string]string{
				batchv1.JobNameLabel: job.Name, "job-name": job.Name, batchv1.ControllerUidLabel: string(job.UID), "controller-uid": string(job.UID),
			})
		}
		if ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion {
			pod.GenerateName = fmt.Sprintf("%s-%d-", job.Name, index)
			pod.Labels = labels.Merge(pod.Labels, map[string]string{batchv1.JobCompletionIndexAnnotation: strconv.Itoa(index)})
		}
		return nil
	}
	template, err := a.makeGroupOfJob(e, job)
	if err != nil {
		return err
	}
	return a.makePods(e, replicas{count: int(count), template: template, customize: customize})
}
