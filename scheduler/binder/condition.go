package binder

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// conditionWrite tells a pod why it is held, outside any order. It is sent once, at one
// version, so it can neither land on a bound pod nor replace a newer decision's message.
type conditionWrite struct {
	pod     eventlog.Ref
	patch   podPatch
	ofPause bool // it is of no use once the pause is lifted
}

func (t *Task) writeCondition(ctx context.Context) {
	_, err := t.patchPod(ctx, t.pod.Key, t.condition.patch)
	t.finishOrRetry(err)
}

func (b *Binder) submitCondition(write *conditionWrite) {
	b.cancelCondition(write.pod.Key)
	t := &Task{options: &b.options, condition: write, pod: write.pod, lane: laneConditions}
	b.conditions[write.pod.Key] = t
	b.enqueue(t)
}

func (b *Binder) cancelCondition(pod eventlog.Key) {
	if t := b.conditions[pod]; t != nil {
		t.replaced = true
		delete(b.conditions, pod)
	}
}

// HasReport reports whether a finished task has left something for ReportGivenUp.
func (t *Task) HasReport() bool { return t.last.givenUp != nil }

// ReportGivenUp tells a pod why its binding was given up. The log must have acknowledged the Outcome: the write carries a
// version that was only read, so a replaced leader would overwrite its successor's message and nomination.
func (b *Binder) ReportGivenUp(t *Task) {
	// If the pod has a later order, that one has a newer message.
	if len(b.byPod[t.pod.Key]) == 0 {
		b.submitCondition(t.last.givenUp)
	}
}

// ReportPaused tells a pod in a paused namespace why it waits, in its condition and in an Event. The pod is trimmed,
// so its version is given apart.
func (b *Binder) ReportPaused(pod *corev1.Pod, version uint64, message string, now time.Time) {
	ref := eventlog.RefOf(pod)
	patch := pendingPatch(pod, now, corev1.PodReasonSchedulerError, message, pod.Status.NominatedNodeName)
	patch.Metadata.ResourceVersion = versionText(version)
	b.submitCondition(&conditionWrite{pod: ref, patch: patch, ofPause: true})
	b.Notify(Notice{eventKind: failedScheduling, pod: ref, profile: pod.Spec.SchedulerName, text: message, obstacle: true}, now)
}
