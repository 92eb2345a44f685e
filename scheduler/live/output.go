package live

import (
	"context"
	"log/slog"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
)

// printEvent writes an event to the scheduler's own output. The log has the whole story, so by default only failures
// and pauses are printed, since nobody may be looking for those in the log.
func (t *term) printEvent(e eventlog.Event) {
	if outcome, ok := e.Body.(*eventlog.Outcome); ok && outcome.Result == eventlog.ResultFailed {
		t.logger.Warn("a decision could not be carried out", "decision", outcome.Decision, "pod", outcome.Pod.String(), "err", outcome.Error)
		return
	}
	if pause, ok := e.Body.(*eventlog.Pause); ok {
		if pause.Lifted {
			t.logger.Info("a namespace is no longer paused", "namespace", pause.Namespace)
		} else {
			t.logger.Warn("writes keep failing, so a namespace's pods are tried one at a time", "namespace", pause.Namespace, "err", pause.Message)
		}
		return
	}
	if !t.logger.Enabled(context.Background(), slog.LevelDebug) {
		return
	}
	switch body := e.Body.(type) {
	case *eventlog.Decision:
		t.logger.Debug("decided", "decision", e.Seq, "pod", body.Pod.String(), "action", body.Action.String(), "node", body.Node, "message", body.Message)
	case *eventlog.Outcome:
		t.logger.Debug("concluded", "decision", body.Decision, "pod", body.Pod.String(), "result", body.Result.String())
	case *eventlog.Verdict:
		t.logger.Debug("judged", "pod", body.Pod.String(), "node", body.Node, "agreement", body.Agreement.String())
	}
}

// reportOverfill counts and names a binding for which its node had no room, since the kubelet will fail one of the pods.
func (t *term) reportOverfill(core *scheduler.Core, e eventlog.Event) {
	overfill := core.Overfill(e)
	if overfill == nil {
		return
	}
	t.metrics.Overfills.Inc()
	t.logger.Warn("two schedulers have overfilled a node", "node", overfill.Node, "resource", string(overfill.Resource),
		"pod", overfill.Pod.String(), "scheduler", overfill.Scheduler, "otherScheduler", overfill.OtherScheduler, "event", e.Seq)
}

// warnOfUnreadFields checks the whole cluster once it is listed, and after that each object that changes.
func (t *term) warnOfUnreadFields(core *scheduler.Core, e eventlog.Event) {
	if t.unread.Done() {
		return
	}
	check := func(object *projector.Object) {
		for _, warning := range t.unread.Check(object.Value()) {
			t.logger.Warn(warning)
		}
	}
	state := core.State()
	switch body := e.Body.(type) {
	case *eventlog.Synced:
		for object := range state.AllObjects() {
			check(object)
		}
	case *eventlog.Observed:
		object := state.Get(body.Kind, body.Key)
		if object != nil && state.Synced() {
			check(object)
		}
	}
}
