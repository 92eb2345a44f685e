package eventlog_test

import (
	"context"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/internal/logtest"
)

// crashyLog writes batches of small and large events, and now and then crashes between a batch's frames.
func crashyLog(t *testing.T, random *rand.Rand) (*eventlog.Memory, []eventlog.Event) {
	log := &eventlog.Memory{}
	var written []eventlog.Event
	var at eventlog.Position
	for range 25 {
		for range 1 + random.IntN(5) {
			// The sizes around 512 KiB straddle the cut.
			size := []int{0, 10, 100, 200_000, 512<<10 - 50 + random.IntN(40), 1_200_000}[random.IntN(6)]
			written = append(written, logtest.Event("a", uint64(len(written)+1), size))
		}
		frames := logtest.BuildFrames(at, written[at.Seq:]...)
		if random.IntN(3) == 0 {
			frames = frames[:1+random.IntN(len(frames))]
		}
		for _, f := range frames {
			if parsed, err := eventlog.ParseFrame(f.Index, f.Data); err != nil || !reflect.DeepEqual(parsed, f) {
				t.Fatalf("frame %d does not parse to itself: %v", f.Index, err)
			}
		}
		at = logtest.Append(t, log, frames)
		written = written[:at.Seq]
	}
	return log, written
}

func TestEventsSurviveCutsAndCrashes(t *testing.T) {
	for seed := range uint64(3) {
		log, written := crashyLog(t, rand.New(rand.NewPCG(seed, 0)))
		if read, err := logtest.Read(t, log, origin); err != nil || !reflect.DeepEqual(read, written) {
			t.Fatalf("seed %d: read %d of %d events: %v", seed, len(read), len(written), err)
		}
		last := written[len(written)-1]
		if span, err := eventlog.SpanOf(t.Context(), log); err != nil || span.End.Seq != last.Seq || span.From != written[0].Time || span.To != last.Time {
			t.Errorf("seed %d: span %+v, %v", seed, span, err)
		}
		for _, e := range written {
			checkFindable(t, log, e)
		}
	}
}

func checkFindable(t *testing.T, log eventlog.Log, want eventlog.Event) {
	t.Helper()
	for offset, wantSeq := range map[time.Duration]uint64{-1: want.Seq - 1, 0: want.Seq, time.Millisecond: want.Seq} {
		if seq, err := eventlog.SeqAt(t.Context(), log, want.Time.Add(offset)); err != nil || seq != wantSeq {
			t.Fatalf("%v from event %d is event %d: %v", offset, want.Seq, seq, err)
		}
	}
	at, err := eventlog.Seek(t.Context(), log, want.Seq)
	if err != nil {
		t.Fatal(err)
	}
	for e, err := range eventlog.Events(t.Context(), log, at) {
		if err != nil || e.Seq > want.Seq {
			t.Fatalf("seeking event %d gave event %d: %v", want.Seq, e.Seq, err)
		}
		if reflect.DeepEqual(e, want) {
			return
		}
	}
	t.Fatalf("seeking event %d passed it", want.Seq)
}

func TestBrokenChainsNameThePlace(t *testing.T) {
	frames := logtest.Frames("a", origin, 5, 10)
	edited := logtest.Frames("b", frames[1].End(), 1, 10)[0]
	large := logtest.BuildFrames(frames[0].End(), logtest.Event("a", 2, 600_000))
	for name, c := range map[string]struct {
		after  eventlog.Position
		frames []eventlog.Frame
		want   uint64
	}{
		"gap":           {origin, []eventlog.Frame{frames[0], frames[2]}, 2},
		"repeat":        {origin, []eventlog.Frame{frames[0], frames[0]}, 2},
		"edit":          {origin, []eventlog.Frame{frames[0], frames[1], edited, frames[3]}, 4},
		"half an event": {large[0].End(), large[1:], 3},
	} {
		t.Run(name, func(t *testing.T) {
			cursor := eventlog.NewCursor(c.after)
			var err error
			for _, f := range c.frames {
				_, err = cursor.Decode(f)
			}
			logtest.WantDamage(t, err, c.want)
		})
	}
}

type withHead struct {
	*eventlog.Memory
	head eventlog.Position
}

func (w withHead) Bounds(ctx context.Context) (eventlog.Bounds, error) {
	bounds, err := w.Memory.Bounds(ctx)
	bounds.Head = w.head
	return bounds, err
}

func TestHeadRevealsACutOrRewrittenTail(t *testing.T) {
	log, frames := &eventlog.Memory{}, logtest.Frames("a", origin, 5, 10)
	logtest.Append(t, log, frames[:3])
	for want, head := range map[uint64]eventlog.Frame{4: frames[4], 3: logtest.Frames("b", frames[1].End(), 1, 10)[0]} {
		_, err := logtest.Read(t, withHead{log, head.End()}, origin)
		logtest.WantDamage(t, err, want)
		logtest.WantDamage(t, eventlog.CheckHead(t.Context(), withHead{log, head.End()}), want)
	}
}

func TestMemoryFences(t *testing.T) {
	log, ours, theirs := &eventlog.Memory{}, logtest.Frames("a", origin, 2, 10), logtest.Frames("b", origin, 2, 10)
	logtest.Append(t, log, []eventlog.Frame{ours[0], ours[0]})
	for _, f := range theirs {
		if err := log.Append(t.Context(), f); !errors.Is(err, eventlog.ErrFenced) {
			t.Errorf("a rival's frame %d: %v", f.Index, err)
		}
	}
	logtest.Append(t, log, ours[1:])
	logtest.WantEvents(t, log, origin, 2)
}

// withHoles has lost the frames 4 to 6 and 12 to 20.
type withHoles struct{ *eventlog.Memory }

func (w withHoles) Frame(ctx context.Context, index uint64) (eventlog.Frame, error) {
	if index >= 4 && index <= 6 || index >= 12 {
		return eventlog.Frame{}, eventlog.Damaged(index, "lost")
	}
	return w.Memory.Frame(ctx, index)
}

func TestTheRestOfADamagedLogCanBeFound(t *testing.T) {
	log := withHoles{&eventlog.Memory{}}
	logtest.Append(t, log, logtest.Frames("a", origin, 20, 0))
	for seq := uint64(1); seq <= 20; seq++ {
		switch f, err := eventlog.Locate(t.Context(), log, seq); {
		case seq >= 12:
			logtest.WantDamage(t, err, 12)
		case seq >= 4 && seq <= 6:
			logtest.WantDamage(t, err, 4)
		case err != nil || f.Index != seq:
			t.Errorf("event %d is in frame %d: %v", seq, f.Index, err)
		}
	}
	_, err := eventlog.SeqAt(t.Context(), log, logtest.Start.Add(5*time.Second))
	logtest.WantDamage(t, err, 4)
	if span, err := eventlog.SpanOf(t.Context(), log); err != nil || span.End.Seq != 11 {
		t.Errorf("%+v, %v", span, err)
	}
}
