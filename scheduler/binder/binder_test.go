package binder

import (
	"fmt"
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
		if t.next = finished; t.notice == nil {
			t.tell(t.order.Pod, scheduled, "")
			t.finish(eventlog.ResultDone, "")
		}
		b.Finish(t, now)
	}
}

func TestEventsWaitForABurstOfBindingsAndThenArrive(t *testing.T) {
	const pods = 200
	b := New(Options{})
	for i := range uint64(pods) {
		b.Submit(order(i+1, fmt.Sprint(i), eventlog.ActionBind))
	}
	bindings, events := 0, 0
	for tasks := b.Start(nil, now); len(tasks) > 0; tasks = b.Start(nil, now) {
		if len(tasks) > urgentWidth+eventsWidth {
			t.Fatalf("%d requests at once", len(tasks))
		}
		for _, task := range tasks {
			if task.notice == nil {
				bindings++
			} else if events++; bindings < pods {
				t.Fatalf("an Event went before binding %d", bindings+1)
			}
		}
		succeed(b, tasks...)
	}
	if bindings != pods || events != pods || b.Load() != (Load{}) {
		t.Errorf("%d bindings and %d Events, leaving %+v", bindings, events, b.Load())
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
	if tasks := b.Start(nil, now); tasks[0].order.Seq != 3 || b.Load().Decisions != 1 {
		t.Errorf("decision %d came next, of %d", tasks[0].order.Seq, b.Load().Decisions)
	}
}

func TestAWaitForVolumesTakesNoRoomAndTimesOut(t *testing.T) {
	b, o := New(Options{Window: 1}), order(1, "p", eventlog.ActionBind)
	o.VolumeTimeout = time.Minute
	b.Submit(o)
	task := b.Start(nil, now)[0]
	task.next = park
	if b.Finish(task, now); b.Room() != 1 || !b.Due().Equal(now.Add(time.Minute)) {
		t.Fatalf("room for %d, due at %v", b.Room(), b.Due())
	}
	if tasks := b.Start(nil, b.Due()); len(tasks) != 1 || !strings.HasSuffix(task.failure, "binding volumes: context deadline exceeded") {
		t.Errorf("%d tasks, with the failure %q", len(tasks), task.failure)
	}
}

func TestAnEventFitsTheServersLimitsAndKeepsItsDecision(t *testing.T) {
	n := Notice{topic: failedScheduling, seq: 42, profile: "berth", text: strings.Repeat("é", maxNote)}
	n.pod.Name = strings.Repeat("a-", 126) + "z"
	event := n.event(strings.Repeat("host", 64))
	if len(event.Note) > maxNote || !utf8.ValidString(event.Note) || !strings.HasSuffix(event.Note, " ... (decision 42)") {
		t.Errorf("the note has %d bytes and ends in %q", len(event.Note), event.Note[len(event.Note)-24:])
	}
	if problems := validation.IsDNS1123Subdomain(event.Name); len(problems) > 0 || len(event.ReportingInstance) > maxInstance {
		t.Errorf("%q from %q: %v", event.Name, event.ReportingInstance, problems)
	}
}
