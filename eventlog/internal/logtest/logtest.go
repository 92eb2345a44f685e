// Package logtest makes up frames for the tests of the packages that store them.
package logtest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

var update = flag.Bool("update", false, "write the golden files again")

// Start is the time of event 0.
var Start = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// Event returns an event of a writer's, one second after the one before, with size bytes that do not compress.
func Event(writer string, seq uint64, size int) eventlog.Event {
	var object []byte
	if size > 0 {
		object = make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{byte(seq), byte(seq >> 8)}).Read(object)
	}
	return eventlog.Event{Seq: seq, Time: Start.Add(time.Duration(seq) * time.Second), Body: &eventlog.Observed{
		Kind: eventlog.KindPod, Op: eventlog.OpAdded, Version: seq, Manager: writer, Object: object,
		Ref: eventlog.Ref{Key: eventlog.Key{Namespace: "default", Name: fmt.Sprint("pod-", seq)}},
	}}
}

// BuildFrames puts events into the frames that follow a position.
func BuildFrames(after eventlog.Position, events ...eventlog.Event) []eventlog.Frame {
	var batch eventlog.Batch
	for _, e := range events {
		batch.Add(e)
	}
	return eventlog.BuildFrames(after, &batch)
}

// Frames returns n frames of one event each.
func Frames(writer string, after eventlog.Position, n, size int) []eventlog.Frame {
	var frames []eventlog.Frame
	for len(frames) < n {
		frames = append(frames, BuildFrames(after, Event(writer, after.Seq+1, size))...)
		after = frames[len(frames)-1].End()
	}
	return frames
}

// Append appends frames and returns the position after them.
func Append(t testing.TB, log eventlog.Store, frames []eventlog.Frame) eventlog.Position {
	t.Helper()
	for _, f := range frames {
		if err := log.Append(t.Context(), f); err != nil {
			t.Fatal(err)
		}
	}
	return frames[len(frames)-1].End()
}

// Read returns the events after a position, and the error that stopped them.
func Read(t testing.TB, log eventlog.Log, after eventlog.Position) ([]eventlog.Event, error) {
	var events []eventlog.Event
	for e, err := range eventlog.Events(t.Context(), log, after) {
		if err != nil {
			return events, err
		}
		events = append(events, e)
	}
	return events, nil
}

// WantEvents fails unless a log reads to its end with n events.
func WantEvents(t testing.TB, log eventlog.Log, after eventlog.Position, n int) {
	t.Helper()
	if events, err := Read(t, log, after); err != nil || len(events) != n {
		t.Fatalf("read %d events, want %d: %v", len(events), n, err)
	}
}

// WantDamage fails unless err names a frame as damaged.
func WantDamage(t testing.TB, err error, frame uint64) {
	t.Helper()
	var damage *eventlog.Damage
	if !errors.As(err, &damage) || damage.Frame != frame {
		t.Fatalf("got %v, want damage at frame %d", err, frame)
	}
}

// Golden returns a golden file, which -update first replaces with current.
func Golden(t testing.TB, path string, current []byte) []byte {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, current, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Allocated returns the bytes that the process allocated while f ran.
func Allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
