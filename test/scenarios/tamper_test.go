package scenarios

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/scheduler"
)

func eventsOf(t *testing.T, w *world) (events []eventlog.Event) {
	must(t, w.recording.Flush(t.Context()))
	for e, err := range eventlog.Events(t.Context(), w.log, eventlog.Position{}) {
		must(t, err)
		events = append(events, e)
	}
	return events
}

// rewritten makes a log with a sound chain out of any events.
func rewritten(t *testing.T, events []eventlog.Event) *eventlog.Memory {
	log := &eventlog.Memory{}
	recording := store.NewRecording(log, eventlog.Position{})
	for _, e := range events {
		must(t, recording.Add(t.Context(), e))
	}
	must(t, recording.Flush(t.Context()))
	return log
}

func wantProblem(t *testing.T, log eventlog.Log, options replay.VerifyOptions, seq uint64, text string) {
	t.Helper()
	result, err := replay.Verify(t.Context(), log, options)
	must(t, err)
	if result.OK || result.Problem.Sequence != seq || !strings.Contains(result.Problem.Message, text) {
		t.Errorf("got %+v, want event %d and %q", result.Problem, seq, text)
	}
}

func TestVerifyNamesAnyDecisionThatWasChanged(t *testing.T) {
	w, _ := play(t, 1, scheduler.Options{}, func(*world) {})
	events, changed := eventsOf(t, w), map[eventlog.Action]int{}
	for i, e := range events {
		d, ok := e.Body.(*eventlog.Decision)
		if !ok || changed[d.Action] == 5 {
			continue
		}
		forged := *d
		switch changed[d.Action]++; d.Action {
		case eventlog.ActionBind:
			forged.Node += "x"
		case eventlog.ActionPreempt:
			forged.Victims = d.Victims[1:]
		default:
			forged.Message += "!"
		}
		copied := slices.Clone(events)
		copied[i].Body = &forged
		wantProblem(t, rewritten(t, copied), replay.VerifyOptions{}, e.Seq, "is not what the rules give")
	}
	if len(changed) < 3 {
		t.Errorf("the history has only these decisions: %v", changed)
	}
}

func TestVerifyNoticesAPodThatWasPassedOver(t *testing.T) {
	w := uniformWorld(t, 1)
	low, high := sizedPod("low", 1, 1), sizedPod("high", 1, 1)
	high.Spec.Priority = new(int32(5))
	w.Put(low)
	w.Put(high)
	d, _, err := w.Core().Decide(eventlog.Key{Namespace: "default", Name: "low"}, nil)
	must(t, err)
	seq := w.Emit(d)
	wantProblem(t, rewritten(t, eventsOf(t, w)), replay.VerifyOptions{}, seq, "while default/high (priority 5) was ready")
}

func TestVerifyChecksHeadsAndAnchors(t *testing.T) {
	w := uniformWorld(t, 1)
	w.Put(sizedPod("p", 1, 1))
	d := w.settle(t, false)[0]
	events := eventsOf(t, w)
	seq := events[slices.IndexFunc(events, func(e eventlog.Event) bool { return e.Body.Type() == eventlog.TypeDecision })].Seq
	head := w.recording.Position().Hash
	anchor := replay.Anchor{Pod: d.Pod, Node: d.Node, Annotation: fmt.Sprint(seq, ":", head)}
	anchored := replay.VerifyOptions{Anchors: []replay.Anchor{anchor}}
	result, err := replay.Verify(t.Context(), w.log, replay.VerifyOptions{Head: &head, Anchors: anchored.Anchors})
	if must(t, err); !result.OK || result.Anchors.Matched != 1 {
		t.Fatalf("a sound log: %+v", result)
	}
	cut := rewritten(t, events[:seq-1])
	wantProblem(t, cut, replay.VerifyOptions{Head: &head}, 0, "no frame has the hash")
	wantProblem(t, cut, anchored, seq, "the log ends at")
	wantProblem(t, rewritten(t, events[:seq]), anchored, seq, "another frame hash")
	anchored.Anchors[0].Node = "elsewhere"
	wantProblem(t, w.log, anchored, seq, "the pod is on elsewhere")
}

// A snapshot holds all that a decision depends on, so a core that starts from one decides as the writer did.
func TestARestoredStateGivesTheSameDecisions(t *testing.T) {
	for seed := range seeds(t, 10) {
		w, _ := play(t, seed, scheduler.Options{}, func(w *world) {
			w.recording.SnapshotEvery = 40 + seed%10*7
			checkpoint, err := w.recording.Checkpoint(t.Context(), w.state())
			if must(t, err); checkpoint != nil {
				w.Emit(checkpoint)
			}
		})
		w.check(t)
		moments, err := store.Snapshots(t.Context(), w.log)
		if must(t, err); len(moments) < 3 {
			t.Fatalf("seed %d: only %d snapshots", seed, len(moments))
		}
		for _, moment := range []store.Moment{moments[0], moments[len(moments)/2]} {
			var file bytes.Buffer
			_, _, err := store.Export(t.Context(), w.log, &file, moment.Seq+1, store.End)
			must(t, err)
			excerpt, err := bundle.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
			must(t, err)
			result, err := replay.Verify(t.Context(), excerpt, replay.VerifyOptions{Digest: true})
			if must(t, err); !result.OK || result.First == 1 || result.Digest != w.state().Digest() {
				t.Fatalf("seed %d, from event %d: %+v %+v", seed, moment.Seq, result, result.Problem)
			}
		}
	}
}
