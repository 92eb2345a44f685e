package binder

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
)

// submitIn submits orders for that many new pods of a namespace.
func submitIn(b *Binder, namespace string, count int, action eventlog.Action, priority int32) {
	for range count {
		seq := b.nextTicket()
		o := order(seq, fmt.Sprint(seq), action)
		o.Pod.Namespace = namespace
		o.Pod.UID = types.UID(o.Pod.Name)
		o.Subject.Spec.Priority = &priority
		b.Submit(o)
	}
}

func namespacesOf(tasks []*Task) (namespaces []string) {
	for _, t := range tasks {
		namespaces = append(namespaces, t.pod.Namespace)
	}
	return namespaces
}

// answerProbe expects the one task that starts when requests are overdue.
func answerProbe(t *testing.T, b *Binder, answered bool) time.Time {
	t.Helper()
	at := now.Add(hangAfter)
	tasks := b.Start(nil, at)
	if len(tasks) != 1 || tasks[0].probe == nil {
		t.Fatalf("%d tasks started, want one probe", len(tasks))
	}
	tasks[0].probe.answered = answered
	b.Finish(tasks[0], at)
	return at
}

func TestBindingsGoByPriorityAndNamespacesTakeTurns(t *testing.T) {
	b := New(Options{})
	submitIn(b, "batch", 3, eventlog.ActionBind, 0)
	submitIn(b, "other", 2, eventlog.ActionBind, 0)
	submitIn(b, "critical", 1, eventlog.ActionBind, 1000)
	want := []string{"critical", "batch", "other", "batch", "other", "batch"}
	if got := namespacesOf(b.Start(nil, now)); !slices.Equal(got, want) {
		t.Errorf("the order is %v, want %v", got, want)
	}
}

func TestRequestsThatHangLeaveTheWindowButAnOutageFillsIt(t *testing.T) {
	for answered, room := range map[bool]int{true: defaultWindow, false: 0} {
		b := New(Options{})
		submitIn(b, "guarded", defaultWindow, eventlog.ActionBind, 0)
		b.Start(nil, now)
		answerProbe(t, b, answered)
		if b.WindowLeft() != room {
			t.Errorf("with the probe answered %t there is room for %d, want %d", answered, b.WindowLeft(), room)
		}
	}
}

func TestConditionsAndEventsThatHangHoldUpNoOtherNamespace(t *testing.T) {
	for name, submit := range map[string]func(b *Binder, namespace string){
		"conditions": func(b *Binder, namespace string) { submitIn(b, namespace, 1, eventlog.ActionReject, 0) },
		"Events": func(b *Binder, namespace string) {
			b.Notify(Deleting(eventlog.Ref{Key: eventlog.Key{Namespace: namespace}}, "berth"), now)
		},
	} {
		b := New(Options{})
		for range 200 {
			submit(b, "guarded")
		}
		b.Start(nil, now)
		at := answerProbe(t, b, true)
		submit(b, "other")
		if got := namespacesOf(b.Start(nil, at)); !slices.Equal(got, []string{"other", "guarded"}) {
			t.Errorf("%s started for %v, want the other namespace's and one in the narrow lane", name, got)
		}
	}
}

func TestABindingBehindAConditionThatHangsLeavesTheWindow(t *testing.T) {
	b := New(Options{Window: 1})
	b.Submit(order(1, "p", eventlog.ActionReject))
	b.Start(nil, now)
	b.Submit(order(2, "p", eventlog.ActionBind))
	answerProbe(t, b, true)
	if b.WindowLeft() != 1 {
		t.Errorf("there is room for %d", b.WindowLeft())
	}
}

func TestALongHangPausesTheNamespaceAndFreesTheRoomOfWhatWasNotSent(t *testing.T) {
	const unsent = 10
	b := New(Options{})
	submitIn(b, "guarded", bindingsWidth+narrowPerFlow+unsent, eventlog.ActionBind, 0)
	b.Start(nil, now)
	b.Start(nil, answerProbe(t, b, true))
	if toLog := b.TakeToLog(); len(toLog) > 0 {
		t.Fatalf("a webhook that may only be slow led to %+v", toLog[0])
	}
	b.Advance(now.Add(failAfter))
	counts := map[eventlog.Type]int{}
	for _, body := range b.TakeToLog() {
		counts[body.Type()]++
	}
	if counts[eventlog.TypePause] == 0 || counts[eventlog.TypeOutcome] != unsent {
		t.Errorf("the events to log are %v, want a pause and %d outcomes", counts, unsent)
	}
}

func TestOnlyThreePodsInARowWhoseBindingsAreRefusedPauseANamespace(t *testing.T) {
	for _, c := range []struct {
		action  eventlog.Action
		answers string // r for a refusal, s for a success
		pauses  bool
	}{
		{action: eventlog.ActionBind, answers: "rrr", pauses: true},
		{action: eventlog.ActionBind, answers: "rrsrr"},
		{action: eventlog.ActionReject, answers: "rrr"},
	} {
		b := New(Options{})
		submitIn(b, "guarded", len(c.answers), c.action, 0)
		for i, task := range b.Start(nil, now) {
			if c.answers[i] == 's' {
				succeed(b, task)
				continue
			}
			task.last.refusal = &admissionError{webhook: "guard"}
			task.finish(eventlog.ResultFailed)
			b.Finish(task, now)
		}
		if toLog := b.TakeToLog(); len(toLog) > 0 != c.pauses {
			t.Errorf("%+v gives %d pauses", c, len(toLog))
		}
	}
}

func TestNeitherTheWindowNorAStopWaitsForABindingThatCannotBeFenced(t *testing.T) {
	b := New(Options{})
	submitIn(b, "guarded", 1, eventlog.ActionBind, 0)
	submitIn(b, "other", 1, eventlog.ActionBind, 0)
	held := b.Start(nil, now)[0]
	held.last.refusal = &admissionError{webhook: "guard"}
	held.retry(errors.New("the fence was refused"))
	b.Finish(held, now)
	if b.WindowLeft() != defaultWindow-1 {
		t.Errorf("there is room for %d", b.WindowLeft())
	}
	if orders, _ := b.Unfinished(); orders != 1 {
		t.Errorf("a stop waits for %d orders, want only the other namespace's", orders)
	}
}

func TestManyNamespacesWhoseRequestsHangLeaveRoomForAnother(t *testing.T) {
	b, at := New(Options{}), now
	for i := range 12 {
		submitIn(b, fmt.Sprint("guarded-", i), bindingsWidth, eventlog.ActionBind, 0)
		b.Start(nil, at)
		at = at.Add(hangAfter)
		for _, task := range b.Start(nil, at) {
			if task.probe != nil {
				task.probe.answered = true
				b.Finish(task, at)
			}
		}
	}
	submitIn(b, "other", 1, eventlog.ActionBind, 0)
	if started := namespacesOf(b.Start(nil, at)); !slices.Contains(started, "other") {
		t.Errorf("tasks started for %v", started)
	}
}

func TestABindingThatWaitsForTheLogToReachItsPodLeavesTheWindow(t *testing.T) {
	b := New(Options{Window: 1})
	submitIn(b, "limited", 1, eventlog.ActionBind, 0)
	task := b.Start(nil, now)[0]
	_ = task.askLog(Need{Version: 7})
	b.Finish(task, now)
	if b.WindowLeft() != 1 {
		t.Errorf("there is room for %d", b.WindowLeft())
	}
}
