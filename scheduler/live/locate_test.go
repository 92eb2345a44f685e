package live

import (
	"context"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

// watchedLog remembers the oldest frame that was read.
type watchedLog struct {
	eventlog.Log
	oldest uint64
}

func (w *watchedLog) Frame(ctx context.Context, index uint64) (eventlog.Frame, error) {
	w.oldest = min(w.oldest, index)
	return w.Log.Frame(ctx, index)
}

func TestLocateRecentReadsOnlyTheTail(t *testing.T) {
	const frames = 300
	log := &eventlog.Memory{}
	var end eventlog.Position
	for seq := uint64(1); seq <= frames; seq++ {
		var batch eventlog.Batch
		batch.Add(eventlog.Event{Seq: seq, Time: time.Unix(1, 0), Body: &eventlog.Tick{}})
		frame := eventlog.BuildFrames(end, &batch)[0]
		if err := log.Append(t.Context(), frame); err != nil {
			t.Fatal(err)
		}
		end = frame.End()
	}
	for seq := uint64(1); seq <= frames; seq++ {
		watched := &watchedLog{Log: log, oldest: frames}
		frame, err := locateRecent(t.Context(), watched, seq)
		if err != nil || !frame.Ends(seq) {
			t.Fatalf("event %d: found frame %d: %v", seq, frame.Index, err)
		}
		if age, reach := frames-seq, frames-watched.oldest; reach > 8*age+4 {
			t.Errorf("an event %d frames from the end took a read %d frames from it", age, reach)
		}
	}
}
