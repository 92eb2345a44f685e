package simulate

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

const defaultBackoffLimit = 6

func (m *Model) job(w Workload) *batchv1.Job {
	return projector.As[*batchv1.Job](m.state.Get(eventlog.KindJob, w.Key))
}

// waitsForFailure reports whether a Job's podReplacementPolicy is Failed, which is the default beside a podFailurePolicy.
func waitsForFailure(job *batchv1.Job) bool {
	return job != nil && (job.Spec.PodFailurePolicy != nil || ptr.Deref(job.Spec.PodReplacementPolicy, "") == batchv1.Failed)
}

// countJobFailure counts a disrupted pod against its Job. It returns why the pod is not replaced, or "" if it is.
func (m *Model) countJobFailure(w Workload) (lost string) {
	old := m.job(w)
	if old == nil {
		m.assumed.Insert(assumeJobRetries)
		return ""
	}
	if hasFailed(old) {
		return "its Job has failed"
	}
	action := disruptionAction(old.Spec.PodFailurePolicy)
	if action == batchv1.PodFailurePolicyActionIgnore {
		return ""
	}
	job := *old
	job.Status.Failed++
	limit := ptr.Deref(job.Spec.BackoffLimit, defaultBackoffLimit)
	perIndex := job.Spec.BackoffLimitPerIndex
	hasLimit := perIndex == nil || job.Spec.BackoffLimit != nil
	switch {
	case action == batchv1.PodFailurePolicyActionFailJob:
		lost = "its Job fails, by its podFailurePolicy"
	case hasLimit && job.Status.Failed > limit:
		lost = fmt.Sprintf("its Job fails, past its backoffLimit of %d", limit)
	}
	if lost != "" {
		job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue}}
	}
	m.putTrimmed(eventlog.KindJob, &job)
	if lost != "" {
		m.failedJobs = append(m.failedJobs, w)
		return lost
	}
	if action == batchv1.PodFailurePolicyActionFailIndex || ptr.Deref(perIndex, 1) == 0 {
		return "its Job does not try that index again"
	}
	return ""
}

func hasFailed(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobFailed && c.Status == corev1.ConditionTrue
	})
}

// disruptionAction returns what a policy makes of a pod with the condition DisruptionTarget. Its exit code is not known.
func disruptionAction(policy *batchv1.PodFailurePolicy) batchv1.PodFailurePolicyAction {
	isDisruption := func(pattern batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
		return pattern.Type == corev1.DisruptionTarget && (pattern.Status == corev1.ConditionTrue || pattern.Status == "")
	}
	for _, rule := range ptr.Deref(policy, batchv1.PodFailurePolicy{}).Rules {
		if slices.ContainsFunc(rule.OnPodConditions, isDisruption) {
			return rule.Action
		}
	}
	return batchv1.PodFailurePolicyActionCount
}

// endFailedJobs deletes the other pods of the Jobs that have just failed.
func (m *Model) endFailedJobs() {
	failed := m.failedJobs
	m.failedJobs = nil
	for _, w := range failed {
		for _, pod := range m.PodsOf(w) {
			if pod.Terminating() {
				continue
			}
			removal := m.removal(pod.Value, CauseJobFailed)
			removal.Lost = "its Job has failed"
			m.removals = append(m.removals, removal)
			m.discard(pod)
		}
	}
}
