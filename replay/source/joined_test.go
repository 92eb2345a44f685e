package source

import (
	"bytes"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

// snapshottedLog has six events, each in a frame of its own and followed by a snapshot.
func snapshottedLog(t *testing.T, identity string) *eventlog.Memory {
	log := &eventlog.Memory{}
	state := projector.New()
	out := store.NewRecording(log, eventlog.Position{})
	out.SnapshotEvery = 1
	for seq := uint64(1); seq <= 6; seq++ {
		e := eventlog.Event{Seq: seq, Time: start, Body: &eventlog.Epoch{Identity: identity, Rules: 1, Mode: eventlog.ModeLive}}
		check(t, state.Apply(e))
		check(t, out.Add(t.Context(), e))
		check(t, out.Flush(t.Context()))
		_, err := out.Checkpoint(t.Context(), state)
		check(t, err)
	}
	return log
}

func TestWhatWasCheckedIsNotReadFromTheLiveLog(t *testing.T) {
	const lastChecked = 4
	ctx := t.Context()
	sealed := snapshottedLog(t, "sealed")
	dir := t.TempDir()
	check(t, store.Copy(ctx, write(t, dir, 0), snapshottedLog(t, "forged")))
	log := joined{Reader: open(t, dir).Log.(stream.Reader), archived: sealed, checked: checkedPart{log: sealed, last: lastChecked}}

	for f, err := range log.Frames(ctx, 1, 6) {
		check(t, err)
		genuine, err := sealed.Frame(ctx, f.Index)
		check(t, err)
		if (f.Hash == genuine.Hash) != (f.Index <= lastChecked) {
			t.Errorf("frame %d comes from the wrong log", f.Index)
		}
	}
	blobs, err := log.Blobs(ctx)
	check(t, err)
	compared := 0
	for _, blob := range blobs {
		if frame, _ := store.SnapshotFrame(blob.Name); frame > lastChecked {
			continue
		}
		got, err := log.Blob(ctx, blob.Name)
		check(t, err)
		want, err := sealed.Blob(ctx, blob.Name)
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is not the sealed one: %v", blob.Name, err)
		}
		compared++
	}
	if compared == 0 {
		t.Error("there is no snapshot")
	}
}
