package scenarios

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay"
)

// Retention removes the events that showed which pods a log began with. Its oldest snapshot then stands for them.
func TestAnchorsInALogThatBeginsAtASnapshot(t *testing.T) {
	w := uniformWorld(t, 1)
	w.Emit(&eventlog.Epoch{Rules: 2, Mode: eventlog.ModeLive, Config: w.Core().Config().Encode()})
	w.Emit(&eventlog.Synced{})
	bind := func(name string) replay.Anchor {
		pod := sizedPod(name, 1, 1)
		pod.Spec.SchedulerName = w.Core().Config().Profiles[0].Name
		w.Put(pod)
		decision := w.settle(t, false)[0]
		return replay.Anchor{Pod: decision.Pod, Node: decision.Node}
	}
	before := bind("before")
	must(t, w.recording.Flush(t.Context()))
	start := w.state().Seq()
	after := bind("after")
	must(t, w.recording.Flush(t.Context()))
	end := w.state().Seq()

	var file bytes.Buffer
	_, _, err := store.Export(t.Context(), w.log, &file, start+1, store.End)
	must(t, err)
	retained, err := bundle.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
	must(t, err)
	naming := func(anchor replay.Anchor, seq uint64) replay.VerifyOptions {
		anchor.Annotation = fmt.Sprint(seq, ":", eventlog.Hash{})
		return replay.VerifyOptions{Anchors: []replay.Anchor{anchor}}
	}

	for seq, want := range map[uint64]replay.AnchorCounts{
		start:     {Outside: 1},
		start + 1: {Outside: 1, Earlier: 1},
		end + 1:   {Outside: 1, Earlier: 1},
	} {
		result, err := replay.Verify(t.Context(), retained, naming(before, seq))
		must(t, err)
		if !result.OK || *result.Anchors != want {
			t.Errorf("a pod in the snapshot that names event %d: %+v, %+v", seq, result.Problem, result.Anchors)
		}
	}
	wantProblem(t, retained, naming(after, start+1), start+1, "no binding of that pod")
	wantProblem(t, retained, naming(after, end+1), end+1, "the log ends at")

	stranger := before
	stranger.Pod.UID = "of-another-cluster"
	wantProblem(t, retained, naming(stranger, start), start, "does not know that pod")
	wantProblem(t, retained, naming(stranger, end+1), end+1, "the log ends at")
}
