package scenarios

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/scheduler"
)

// slowStart holds the reader of a log's start back, before the first snapshot, until another reader has begun further on.
// Without it, one worker could be through a short log before the others have started.
type slowStart struct {
	eventlog.Log
	holdAt    uint64
	readers   atomic.Int32
	overtaken chan struct{}
}

func (l *slowStart) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	reader := l.readers.Add(1)
	if reader == 2 {
		close(l.overtaken)
	}
	return func(yield func(eventlog.Frame, error) bool) {
		for frame, err := range l.Log.Frames(ctx, first, last) {
			if reader == 1 && frame.End().Seq >= l.holdAt {
				select {
				case <-l.overtaken:
				case <-ctx.Done():
				}
			}
			if !yield(frame, err) {
				return
			}
		}
	}
}

// verifyBothWays wants one result from one worker and from several. It also returns how many events those verified in all.
func verifyBothWays(t *testing.T, log eventlog.Log, options replay.VerifyOptions) (serial *replay.Verification, work uint64) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	options.Digest = true
	options.Workers = 1
	serial, err := replay.Verify(ctx, log, options)
	must(t, err)
	want, err := json.Marshal(serial)
	must(t, err)
	snapshots, err := store.Snapshots(ctx, log)
	must(t, err)
	firstAhead := slices.IndexFunc(snapshots, func(m store.Moment) bool { return m.Seq >= serial.First })
	options.Progress = func(seq uint64) { work = seq + 1 - serial.First }
	for _, options.Workers = range []int{2, 8} {
		parallel, err := replay.Verify(ctx, &slowStart{Log: log, holdAt: snapshots[firstAhead].Seq, overtaken: make(chan struct{})}, options)
		must(t, err)
		got, err := json.Marshal(parallel)
		must(t, err)
		if !bytes.Equal(got, want) {
			t.Fatalf("%d workers found\n%s\nand one found\n%s", options.Workers, got, want)
		}
	}
	return serial, work
}

// writeWithSnapshots logs the events, with a snapshot and its Checkpoint in place of each Checkpoint among them.
// forge, if set, may change each event after it is folded, so that the snapshots do not show the change.
func writeWithSnapshots(t *testing.T, log eventlog.Store, events []eventlog.Event, forge func(*eventlog.Event)) {
	state := projector.New()
	recording := store.NewRecording(log, eventlog.Position{})
	recording.SnapshotEvery = 1
	for _, e := range events {
		if e.Body.Type() == eventlog.TypeCheckpoint {
			checkpoint, err := recording.Checkpoint(t.Context(), state)
			must(t, err)
			e.Body = checkpoint
		}
		must(t, state.Apply(e))
		if forge != nil {
			forge(&e)
		}
		must(t, recording.Add(t.Context(), e))
		// The later workers start once the first has read past Synced, and slowStart must let it get there.
		if e.Body.Type() == eventlog.TypeSynced || e.Seq%16 == 0 {
			must(t, recording.Flush(t.Context()))
		}
	}
	must(t, recording.Flush(t.Context()))
}

func withSnapshots(t *testing.T, events []eventlog.Event, forge func(*eventlog.Event)) *eventlog.Memory {
	log := &eventlog.Memory{}
	writeWithSnapshots(t, log, events, forge)
	return log
}

// historyWithCheckpoints returns a random history with about eight places for a snapshot.
func historyWithCheckpoints(t *testing.T, seed uint64) []eventlog.Event {
	rounds := 0
	w, _ := play(t, seed, scheduler.Options{}, func(w *world) {
		rounds++
		if rounds%9 == 0 {
			w.Emit(&eventlog.Checkpoint{})
		}
	})
	return eventsOf(t, w)
}

func anchorsIn(t *testing.T, log eventlog.Log) (anchors []replay.Anchor) {
	for chunk, err := range eventlog.NewCursor(eventlog.Position{}).Read(t.Context(), log) {
		must(t, err)
		for _, e := range chunk.Events {
			if d, ok := e.Body.(*eventlog.Decision); ok && d.Action == eventlog.ActionBind {
				anchors = append(anchors, replay.Anchor{Pod: d.Pod, Node: d.Node, Created: e.Time, Annotation: fmt.Sprint(e.Seq, ":", chunk.Frame.Hash)})
			}
		}
	}
	return anchors
}

func stateBlobs(t *testing.T, log eventlog.Log) (names []string) {
	blobs, err := log.Blobs(t.Context())
	must(t, err)
	for _, blob := range blobs {
		if strings.HasSuffix(blob.Name, ".state") {
			names = append(names, blob.Name)
		}
	}
	return names
}

func TestVerifyGivesOneResultOnAnyNumberOfCores(t *testing.T) {
	history := sync.OnceValue(func() []eventlog.Event { return historyWithCheckpoints(t, 1) })
	wantFailure := func(t *testing.T, log eventlog.Log, options replay.VerifyOptions, text string) {
		t.Helper()
		result, _ := verifyBothWays(t, log, options)
		if result.OK || !strings.Contains(result.Problem.Message, text) {
			t.Errorf("got %+v, want %q", result.Problem, text)
		}
	}
	wantSound := func(t *testing.T, log eventlog.Log, options replay.VerifyOptions) *replay.Verification {
		t.Helper()
		result, work := verifyBothWays(t, log, options)
		if !result.OK || work != result.Events {
			t.Fatalf("%d events were verified for the log's %d, with the problem %+v", work, result.Events, result.Problem)
		}
		return result
	}

	t.Run("sound logs, with no event verified twice", func(t *testing.T) {
		for seed := range seeds(t, 4) {
			log := withSnapshots(t, historyWithCheckpoints(t, seed), nil)
			frame, err := log.Frame(t.Context(), 20)
			must(t, err)
			anchors := anchorsIn(t, log)
			result := wantSound(t, log, replay.VerifyOptions{Head: &frame.Hash, Anchors: anchors})
			if result.Anchors.Matched != len(anchors) {
				t.Errorf("seed %d: %+v of %d anchors", seed, result.Anchors, len(anchors))
			}
		}
	})

	t.Run("a data directory, running and stopped, and a bundle", func(t *testing.T) {
		dir := t.TempDir()
		running, err := stream.Open(t.Context(), stream.Options{Dir: dir})
		must(t, err)
		writeWithSnapshots(t, running, history(), nil)
		wantSound(t, running, replay.VerifyOptions{})
		must(t, running.Close())
		stopped, err := stream.ReadDir(t.Context(), dir)
		must(t, err)
		defer stopped.Close()
		whole := wantSound(t, stopped, replay.VerifyOptions{})
		var file bytes.Buffer
		_, _, err = store.Export(t.Context(), stopped, &file, whole.Last/3, store.End)
		must(t, err)
		excerpt, err := bundle.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
		must(t, err)
		wantSound(t, excerpt, replay.VerifyOptions{})
	})

	t.Run("the first of many forged decisions", func(t *testing.T) {
		for fifth := range uint64(5) {
			log := withSnapshots(t, history(), func(e *eventlog.Event) {
				if d, ok := e.Body.(*eventlog.Decision); ok && e.Seq > fifth*uint64(len(history()))/5 {
					forged := *d
					forged.Message += "!"
					e.Body = &forged
				}
			})
			wantFailure(t, log, replay.VerifyOptions{}, "is not what the rules give")
		}
	})

	t.Run("a missing or damaged snapshot", func(t *testing.T) {
		for _, name := range stateBlobs(t, withSnapshots(t, history(), nil))[2:6] {
			log := withSnapshots(t, history(), nil)
			data, err := log.Blob(t.Context(), name)
			must(t, err)
			data[len(data)/2]++
			must(t, log.PutBlob(t.Context(), name, data))
			wantFailure(t, log, replay.VerifyOptions{}, "snapshot")
			must(t, log.DeleteBlob(t.Context(), name))
			wantSound(t, log, replay.VerifyOptions{})
		}
	})

	t.Run("a forged Checkpoint for each snapshot", func(t *testing.T) {
		snapshots, err := store.Snapshots(t.Context(), withSnapshots(t, history(), nil))
		must(t, err)
		for _, snapshot := range snapshots {
			log := withSnapshots(t, history(), func(e *eventlog.Event) {
				if checkpoint, ok := e.Body.(*eventlog.Checkpoint); ok && checkpoint.At == snapshot.Seq {
					checkpoint.Digest = "forged"
				}
			})
			wantFailure(t, log, replay.VerifyOptions{}, "the state after event")
		}
	})

	t.Run("a wrong anchor, and a break that excuses it", func(t *testing.T) {
		log := withSnapshots(t, history(), nil)
		anchors := anchorsIn(t, log)
		anchors[len(anchors)-1].Node = "elsewhere"
		wantFailure(t, log, replay.VerifyOptions{Anchors: anchors}, "the pod is on elsewhere")
		wantFailure(t, log, replay.VerifyOptions{Head: &eventlog.Hash{1}}, "no frame has the hash")

		broken := slices.Clone(history())
		epoch := *broken[0].Body.(*eventlog.Epoch)
		epoch.Break = "a repair"
		broken[0].Body = &epoch
		log = withSnapshots(t, broken, nil)
		anchors = anchorsIn(t, log)
		anchors[len(anchors)-1].Node = "elsewhere"
		anchors[len(anchors)-1].Created = time.Time{}
		if result := wantSound(t, log, replay.VerifyOptions{Anchors: anchors}); result.Anchors.Outside != 1 {
			t.Errorf("got %+v", result.Anchors)
		}
	})

	// The important pod arrives several snapshots before the other is tried.
	passOver := func(t *testing.T, tried bool) eventlog.Log {
		w := uniformWorld(t, 1)
		high := sizedPod("high", 1, 1)
		high.Spec.Priority = new(int32(5))
		w.Put(high)
		if tried {
			w.settle(t, true)
			w.failOpen(eventlog.Key{Namespace: "default", Name: "high"})
		}
		addStretches(w, 4)
		w.Put(sizedPod("low", 1, 1))
		d, _, err := w.Core().Decide(eventlog.Key{Namespace: "default", Name: "low"}, nil)
		must(t, err)
		w.Emit(d)
		return withSnapshots(t, eventsOf(t, w), nil)
	}
	t.Run("a pod that was passed over", func(t *testing.T) {
		wantFailure(t, passOver(t, false), replay.VerifyOptions{}, "while default/high (priority 5) was ready")
		wantSound(t, passOver(t, true), replay.VerifyOptions{})
	})

	// The snapshots are sound in themselves and justify the decision, and no Checkpoint gives them away.
	t.Run("snapshots of a state that the events do not give", func(t *testing.T) {
		w := uniformWorld(t, 1)
		addStretches(w, 4)
		w.Put(sizedPod("p", 1, 1))
		w.settle(t, false)
		log := withSnapshots(t, eventsOf(t, w), func(e *eventlog.Event) {
			observed, _ := e.Body.(*eventlog.Observed)
			isNode := observed != nil && observed.Kind == eventlog.KindNode
			if isNode || e.Body.Type() == eventlog.TypeCheckpoint {
				e.Body = &eventlog.Tick{}
			}
		})
		wantFailure(t, log, replay.VerifyOptions{}, "is not what the rules give")
	})
}

// addStretches adds places for snapshots, with a few events that bear on no decision before each.
func addStretches(w *world, count int) {
	for stretch := range count {
		for i := range 20 {
			namespace := &corev1.Namespace{}
			namespace.Name = fmt.Sprint("n", stretch, "-", i)
			w.Put(namespace)
		}
		w.Emit(&eventlog.Checkpoint{})
	}
}
