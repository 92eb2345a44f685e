package writer

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

const (
	// belowMinimumAfter is how long a gang may be below its minimum unreported, as every gang is while it is being bound.
	belowMinimumAfter = 10 * time.Second

	conditionBelowMinimum = "PodGroupBelowMinimum"
	reasonBelowMinimum    = "BelowMinimum"
	volcano               = podgroup.VolcanoScheduler
)

// standing is how a group is doing, in the words of no API.
type standing struct {
	scheduled bool   // its minimum is bound, or has succeeded
	message   string // why it is not, if that is known
	reason    eventlog.GroupReason
	isError   bool // no node would help

	partlyBound bool
	below       string    // set once it has been partly bound for belowMinimumAfter
	due         time.Time // when that will be
}

func (w *Writer) standingOf(group *projector.Group, report *groupReport, now time.Time) (s standing) {
	counts := w.core.GroupStatus(group.Key)
	lacking := max(counts.Lacking, counts.Minimum-counts.Bound-counts.Succeeded)
	s.scheduled = lacking == 0
	switch last := group.Last; {
	case s.scheduled:
		report.failure = ""
	case last == nil || last.UID != group.Object.UID || last.Reason == eventlog.GroupExtraMembers:
	case last.Reason == 0:
		s.message = report.failure
		s.isError = true
	default:
		report.failure = ""
		s.message = last.Message
		s.reason = last.Reason
		s.isError = last.Reason == eventlog.GroupInvalid || last.Reason == eventlog.GroupUnsupported
	}

	s.partlyBound = counts.Bound > 0 && !s.scheduled
	report.lacking = 0
	if !s.partlyBound {
		report.belowSince = time.Time{}
		return s
	}
	if report.belowSince.IsZero() {
		report.belowSince = now
	}
	if due := report.belowSince.Add(belowMinimumAfter); now.Before(due) {
		s.due = due
		return s
	}
	report.lacking = lacking
	s.below = strings.TrimSpace(fmt.Sprintf("%s is below its minimum, with %d bound and %d more needed. %s", group.Key.Key, counts.Bound, lacking, s.message))
	return s
}

// wantedStatus is what a group should say.
type wantedStatus struct {
	binder.GroupStatus
	shown bool // the log shows that it does, but for the messages
}

func (w *Writer) statusFor(group *projector.Group, s *standing) wantedStatus {
	var status binder.GroupStatus
	var current []binder.GroupCondition
	switch object := group.Object.Value().(type) {
	case *schedulingv1beta1.PodGroup:
		for _, c := range object.Status.Conditions {
			current = append(current, binder.GroupCondition{Type: c.Type, Status: corev1.ConditionStatus(c.Status), Reason: c.Reason})
		}
		status.Generation = object.Generation
		status.Conditions = builtInConditions(s, current)
		status.Routine = s.scheduled
	case *podgroup.VolcanoPodGroup:
		for _, c := range object.Status.Conditions {
			current = append(current, binder.GroupCondition{Type: c.Type, Status: corev1.ConditionStatus(c.Status), Reason: c.Reason})
		}
		status.Conditions = volcanoConditions(s)
		if w.writesPhaseOf(group) {
			status.Phase = nextPhase(group, object.Status.Phase, s)
		}
	default:
		status.Conditions = warnings(s)
		current = status.Conditions
	}
	if group.Last != nil {
		status.Priority = group.Last.Priority
	}
	shown := status.Phase == ""
	for i, c := range status.Conditions {
		status.Conditions[i].Transition = !has(current, c.Type, c.Status)
		shown = shown && slices.ContainsFunc(current, func(other binder.GroupCondition) bool { return sameButForMessage(c, other) })
	}
	return wantedStatus{GroupStatus: status, shown: shown}
}

func has(conditions []binder.GroupCondition, kind string, status corev1.ConditionStatus) bool {
	return slices.ContainsFunc(conditions, func(c binder.GroupCondition) bool { return c.Type == kind && c.Status == status })
}

func builtInConditions(s *standing, current []binder.GroupCondition) (conditions []binder.GroupCondition) {
	add := func(kind string, status corev1.ConditionStatus, reason, message string) {
		conditions = append(conditions, binder.GroupCondition{Type: kind, Status: status, Reason: reason, Message: message})
	}
	const initiallyScheduled = schedulingv1beta1.PodGroupInitiallyScheduled
	switch {
	case has(current, initiallyScheduled, corev1.ConditionTrue): // which is final
	case s.scheduled:
		add(initiallyScheduled, corev1.ConditionTrue, "Scheduled", "")
	case s.message != "" && s.isError:
		add(initiallyScheduled, corev1.ConditionFalse, schedulingv1beta1.PodGroupReasonSchedulerError, s.message)
	case s.message != "":
		add(initiallyScheduled, corev1.ConditionFalse, schedulingv1beta1.PodGroupReasonUnschedulable, s.message)
	}
	switch {
	case s.below != "":
		add(conditionBelowMinimum, corev1.ConditionTrue, reasonBelowMinimum, s.below)
	case s.partlyBound, !has(current, conditionBelowMinimum, corev1.ConditionTrue):
	case s.scheduled:
		add(conditionBelowMinimum, corev1.ConditionFalse, "MinimumBound", "")
	default:
		add(conditionBelowMinimum, corev1.ConditionFalse, "NoneBound", "")
	}
	return conditions
}

// volcanoConditions has Volcano's own types and reasons, but for reasonBelowMinimum.
func volcanoConditions(s *standing) []binder.GroupCondition {
	c := binder.GroupCondition{Type: "Unschedulable", Status: corev1.ConditionTrue, Reason: "NotEnoughResources", Message: s.message}
	switch {
	case s.scheduled:
		c.Type = "Scheduled"
		c.Reason = "tasks in gang are ready to be scheduled"
	case s.below != "":
		c.Reason = reasonBelowMinimum
		c.Message = s.below
	case s.message == "":
		return nil
	case s.reason == eventlog.GroupTooFewMembers:
		c.Reason = "NotEnoughTasks"
	}
	return []binder.GroupCondition{c}
}

// warnings are for a coscheduling group, which gets each as an Event.
func warnings(s *standing) []binder.GroupCondition {
	switch {
	case s.below != "":
		return []binder.GroupCondition{{Reason: reasonBelowMinimum, Message: s.below}}
	case s.message != "":
		return []binder.GroupCondition{{Reason: "FailedScheduling", Message: s.message}}
	default:
		return nil
	}
}

// writesPhaseOf is false unless Berth stands in for Volcano, since a group does not say which scheduler it is for.
func (w *Writer) writesPhaseOf(group *projector.Group) bool {
	return group.Key.Kind == eventlog.KindVolcanoPodGroup && w.core.Config().Profile(volcano) != nil
}

// nextPhase returns the phase to which a Volcano group must move, or "".
func nextPhase(group *projector.Group, phase string, s *standing) string {
	const inqueue, running = "Inqueue", "Running"
	switch {
	case s.scheduled && (group.Model.AwaitsAdmission || phase == inqueue || phase == "Unknown"):
		return running
	case group.Admitted && group.Model.AwaitsAdmission:
		return inqueue
	default:
		return ""
	}
}
