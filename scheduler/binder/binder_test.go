package binder

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-scheduler/berth/eventlog"
)

// These tests are about the order of the work. What the requests do is tested on a real API server, under test/.

var now = time.Unix(0, 0)

func order(seq uint64, pod string, action eventlog.Action) Order {
	return Order{Seq: seq, Subject: &corev1.Pod{}, Decision: &eventlog.Decision{Pod: eventlog.Ref{Key: eventlog.Key{Name: pod}}, Action: action}}
}

func succeed(b *Binder, tasks ...*Task) {
	for _, t := range tasks {
		t.last.next = finished
		t.last.accepted = true
		if t.isOrder() {
			t.addEvent(t.order.Pod, scheduled, "")
			t.finish(eventlog.ResultDone)
		}
		b.Finish(t, now)
	}
}

// runAll lets every task that starts at one moment succeed, and counts the orders and the Events.
func runAll(t *testing.T, b *Binder, at time.Time) (orders, events int) {
	t.Helper()
	for tasks := b.Start(nil, at); len(tasks) > 0; tasks = b.Start(nil, at) {
		if len(tasks) > 2*bindingsWidth {
			t.Fatalf("%d requests at once", len(tasks))
		}
		for _, task := range tasks {
			if task.notice == nil {
				orders++
			} else {
				events++
			}
		}
		succeed(b, tasks...)
	}
	return orders, events
}

const wave = 100

func submitWave(b *Binder, number uint64) {
	for i := range uint64(wave) {
		b.Submit(order(number*wave+i, fmt.Sprint(number, "-", i), eventlog.ActionBind))
	}
}

func TestEventsWaitThroughThePausesOfABurstAndThenArrive(t *testing.T) {
	b, at := New(Options{}), now
	for number := range uint64(3) {
		submitWave(b, number+1)
		bindings, events := runAll(t, b, at)
		at = at.Add(backlogGrace / 2)
		if _, inPause := runAll(t, b, at); bindings != wave || events+inPause != 0 {
			t.Fatalf("wave %d had %d bindings and %d Events, and its pause %d Events", number, bindings, events, inPause)
		}
	}
	if _, events := runAll(t, b, b.Due()); events != 3*wave || b.Stats() != (Stats{}) || !b.Due().IsZero() {
		t.Errorf("%d Events came, leaving %+v, due at %v", events, b.Stats(), b.Due())
	}
}

func TestEventsGoBetweenFramesThatLeaveNoBacklog(t *testing.T) {
	b := New(Options{})
	for i := range uint64(bindingsWidth) {
		b.Submit(order(i+1, fmt.Sprint(i), eventlog.ActionBind))
	}
	if _, events := runAll(t, b, now); events != bindingsWidth || !b.Due().IsZero() {
		t.Errorf("%d Events, due at %v", events, b.Due())
	}
}

func TestABacklogOfReportsHoldsEventsBackButNoBinding(t *testing.T) {
	b := New(Options{})
	for i := range uint64(10_000) {
		b.Submit(order(i+1, fmt.Sprint(i), eventlog.ActionReject))
	}
	succeed(b, b.Start(nil, now)...)
	if tasks := b.Start(nil, now); len(tasks) != conditionsWidth {
		t.Fatalf("%d requests started, with Events waiting", len(tasks))
	}
	b.Submit(order(10_001, "fits", eventlog.ActionBind))
	if tasks := b.Start(nil, now); len(tasks) != 1 || tasks[0].order.Action != eventlog.ActionBind {
		t.Errorf("%d requests started, and the binding should be the one", len(tasks))
	}
}

func TestAnEndlessBurstStarvesNoEvent(t *testing.T) {
	for _, c := range []struct {
		name   string
		window int
		after  time.Duration
		want   int
	}{
		{name: "all wait at first", window: defaultWindow, after: maxEventDelay},
		{name: "a warning goes first", window: defaultWindow, after: maxEventDelay + 1, want: 1},
		{name: "all go in the end", window: defaultWindow, after: maxScheduledDelay + 1, want: 1 + wave},
		{name: "a rate limit leaves room for all", window: 25, after: maxEventDelay + 1, want: 1 + wave},
	} {
		b := New(Options{Window: c.window})
		submitWave(b, 1)
		runAll(t, b, now)
		b.Notify(Deleting(eventlog.Ref{}, ""), now)
		submitWave(b, 2)
		old := 0
		for tasks := b.Start(nil, now.Add(c.after)); len(tasks) > 0; tasks = b.Start(nil, now.Add(c.after)) {
			for _, task := range tasks {
				if task.notice != nil && task.notice.seq < 2*wave {
					old++
				}
			}
			succeed(b, tasks...)
		}
		if old != c.want {
			t.Errorf("%s: %d of the earlier Events were sent, want %d", c.name, old, c.want)
		}
	}
}

func TestASteadyLoadDelaysScheduledEventsNoLongerThanOthers(t *testing.T) {
	b := New(Options{})
	for i := range uint64(bindingsWidth) {
		b.Submit(order(i+1, fmt.Sprint(i), eventlog.ActionBind))
	}
	succeed(b, b.Start(nil, now)[0])
	early := b.Start(nil, now.Add(maxEventDelay))
	late := b.Start(nil, now.Add(maxEventDelay+1))
	isEvent := func(task *Task) bool { return task.notice != nil }
	if slices.ContainsFunc(early, isEvent) || !slices.ContainsFunc(late, isEvent) {
		t.Errorf("%d tasks started in time and %d just after, and the Event should be among the latter", len(early), len(late))
	}
}

func TestABurstOfAnySizeLosesNoEvent(t *testing.T) {
	const pods = maxEvents + wave
	b := New(Options{})
	sent := 0
	for number := range uint64(pods / wave) {
		submitWave(b, number+1)
		_, events := runAll(t, b, now)
		sent += events
	}
	_, events := runAll(t, b, b.Due())
	if sent+events != pods || b.Stats() != (Stats{}) {
		t.Errorf("%d Events came during the burst and %d after it, leaving %+v", sent, events, b.Stats())
	}
}

func TestWritesForOnePodAreSerialAndAStaleReportIsDropped(t *testing.T) {
	b := New(Options{})
	b.Submit(order(1, "p", eventlog.ActionReject))
	running := b.Start(nil, now)
	b.Submit(order(2, "p", eventlog.ActionReject))
	b.Submit(order(3, "p", eventlog.ActionBind))
	if tasks := b.Start(nil, now); len(tasks) != 0 {
		t.Fatalf("decision %d started beside the first", tasks[0].order.Seq)
	}
	succeed(b, running...)
	if tasks := b.Start(nil, now); tasks[0].order.Seq != 3 || b.Stats().Decisions != 1 {
		t.Errorf("decision %d came next, of %d", tasks[0].order.Seq, b.Stats().Decisions)
	}
}

func TestAWaitForVolumesTakesNoRoomAndTimesOut(t *testing.T) {
	b, o := New(Options{Window: 1}), order(1, "p", eventlog.ActionBind)
	o.VolumeTimeout = time.Minute
	b.Submit(o)
	task := b.Start(nil, now)[0]
	task.last.next = awaitVolumes
	b.Finish(task, now)
	if b.WindowLeft() != 1 || !b.Due().Equal(now.Add(time.Minute)) {
		t.Fatalf("room for %d, due at %v", b.WindowLeft(), b.Due())
	}
	if tasks := b.Start(nil, b.Due()); len(tasks) != 1 || !strings.HasSuffix(task.failure, "binding volumes: context deadline exceeded") {
		t.Errorf("%d tasks, with the failure %q", len(tasks), task.failure)
	}
}

func TestAnEventFitsTheServersLimitsAndKeepsItsDecision(t *testing.T) {
	n := Notice{eventKind: failedScheduling, seq: 42, profile: "berth", text: strings.Repeat("é", maxNote)}
	n.pod.Name = strings.Repeat("a-", 126) + "z"
	event := n.event(strings.Repeat("host", 64))
	if len(event.Note) > maxNote || !utf8.ValidString(event.Note) || !strings.HasSuffix(event.Note, " ... (decision 42)") {
		t.Errorf("the note has %d bytes and ends in %q", len(event.Note), event.Note[len(event.Note)-24:])
	}
	if problems := validation.IsDNS1123Subdomain(event.Name); len(problems) > 0 || len(event.ReportingInstance) > maxInstance {
		t.Errorf("%q from %q: %v", event.Name, event.ReportingInstance, problems)
	}
}
