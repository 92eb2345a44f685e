package sealer

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/mod/sumdb/note"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/eventlog/seal"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/source"
)

// world is a log in memory, an archive in a directory, and a clock that only the test moves.
type world struct {
	*testing.T
	now time.Time
	log *eventlog.Memory
	dir string
	key seal.PrivateKey
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, now: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), log: &eventlog.Memory{}, dir: t.TempDir()}
	w.key = w.newKey("first")
	w.write(1, 10)
	return w
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) newKey(name string) seal.PrivateKey {
	private, _, err := seal.GenerateKey(name)
	w.check(err)
	key, err := seal.ParsePrivateKey(private)
	w.check(err)
	return key
}

func (w *world) head() eventlog.Position {
	bounds, err := w.log.Bounds(w.Context())
	w.check(err)
	return bounds.Head
}

// write logs new nodes, each with a frame of its own and some bytes that do not compress. It takes a snapshot after every fifth event.
func (w *world) write(nodes, size int) {
	ctx := w.Context()
	state := projector.New()
	if w.head().Frame > 0 {
		var err error
		state, err = store.StateAt(ctx, w.log, store.End)
		w.check(err)
	}
	out := store.NewRecording(w.log, w.head())
	out.SnapshotEvery = 5
	add := func(body eventlog.Body) {
		e := eventlog.Event{Seq: state.Seq() + 1, Time: w.now, Body: body}
		w.check(errors.Join(state.Apply(e), out.Add(ctx, e), out.Flush(ctx)))
	}
	if state.Seq() == 0 {
		add(&eventlog.Epoch{Identity: "test", Rules: 1, Mode: eventlog.ModeLive, Cluster: "the-cluster"})
	}
	for range nodes {
		noise := make([]byte, size)
		_, _ = rand.Read(noise)
		node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: rand.Text(), UID: "uid", Labels: map[string]string{"noise": string(noise)}}}
		raw, err := node.Marshal()
		w.check(err)
		add(&eventlog.Observed{Kind: eventlog.KindNode, Op: eventlog.OpAdded, Ref: eventlog.Ref{Key: eventlog.Key{Name: node.Name}, UID: node.UID}, Object: raw})
		checkpoint, err := out.Checkpoint(ctx, state)
		w.check(err)
		if checkpoint != nil {
			add(checkpoint)
		}
	}
}

func (w *world) copyLog() *eventlog.Memory {
	copied := &eventlog.Memory{}
	w.check(store.Copy(w.Context(), copied, w.log))
	return copied
}

// start returns a sealer that has done nothing yet, and a function that ends it as a kill would.
func (w *world) start(change func(*Options)) (s *Sealer, kill func()) {
	a, err := archive.Open(w.dir)
	w.check(err)
	options := Options{
		Archive: a, Keys: []seal.PrivateKey{w.key}, Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return w.now },
		Open: func(context.Context) (*source.Source, error) { return &source.Source{Log: currentLog{w: w}}, nil },
	}
	if change != nil {
		change(&options)
	}
	kill = func() { _ = a.Close() }
	w.Cleanup(kill)
	return New(options), kill
}

// minutes lets a sealer see some minutes go by, with new events in each.
func (w *world) minutes(s *Sealer, count int) {
	w.Helper()
	for range count {
		w.now = w.now.Add(time.Minute)
		w.write(7, 10)
		w.check(s.step(w.Context()))
	}
}

func (w *world) once(change func(*Options)) error {
	s, kill := w.start(change)
	defer kill()
	return s.Once(w.Context())
}

func (w *world) report(location string, change func(*archive.CheckOptions)) *archive.Report {
	w.Helper()
	a, err := archive.Open(location)
	w.check(err)
	options := archive.CheckOptions{Keys: []seal.PublicKey{w.key.Public}, AsOf: w.now}
	if change != nil {
		change(&options)
	}
	report, err := a.Check(w.Context(), options)
	w.check(err)
	return report
}

func (w *world) wantProblem(report *archive.Report, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if report.OK || !strings.Contains(report.Problem.Message, part) {
			w.Fatalf("the problem is %v, want %q", report.Problem, parts)
		}
	}
}

// wantWhole fails unless the archive passes, and folds to the same state as the log.
func (w *world) wantWhole(change func(*archive.CheckOptions)) *archive.Report {
	w.Helper()
	report := w.report(w.dir, change)
	if !report.OK {
		w.Fatal(report.Problem)
	}
	_, end, err := store.Check(w.Context(), report.Log)
	w.check(err)
	archived, err := store.StateAt(w.Context(), report.Log, store.End)
	w.check(err)
	live, err := store.StateAt(w.Context(), w.log, store.End)
	w.check(err)
	if end != w.head() || archived.Digest() != live.Digest() || report.Cluster != "the-cluster" {
		w.Fatalf("the archive of %q ends at %v, and the log at %v", report.Cluster, end, w.head())
	}
	return report
}

func (w *world) files(pattern string) []string {
	w.Helper()
	files, err := filepath.Glob(filepath.Join(w.dir, pattern))
	if err != nil || len(files) == 0 {
		w.Fatalf("no file matches %s: %v", pattern, err)
	}
	return files
}

func (w *world) edit(path string, change func([]byte) []byte) {
	data, err := os.ReadFile(path)
	w.check(err)
	w.check(os.WriteFile(path, change(data), 0o600))
}

// currentLog is whichever log the world has at the moment, as a data directory is.
type currentLog struct{ w *world }

func (l currentLog) Bounds(ctx context.Context) (eventlog.Bounds, error) { return l.w.log.Bounds(ctx) }

func (l currentLog) Frame(ctx context.Context, index uint64) (eventlog.Frame, error) {
	return l.w.log.Frame(ctx, index)
}

func (l currentLog) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	return l.w.log.Frames(ctx, first, last)
}

func (l currentLog) Blobs(ctx context.Context) ([]eventlog.BlobInfo, error) {
	return l.w.log.Blobs(ctx)
}

func (l currentLog) Blob(ctx context.Context, name string) ([]byte, error) {
	return l.w.log.Blob(ctx, name)
}

func TestEveryChangeToAnArchiveIsNamed(t *testing.T) {
	sealFile := func(w *world, number int) string { return w.files(fmt.Sprintf("seals/%012d.seal", number))[0] }
	// forge replaces the second file of frames with another chain that is sound in itself.
	forge := func(w *world, data []byte) []byte {
		sound, err := bundle.Read(bytes.NewReader(data), int64(len(data)))
		w.check(err)
		var forged bytes.Buffer
		at := sound.Start()
		out := bundle.NewWriter(&forged, at)
		for e, err := range eventlog.Events(w.Context(), sound, at) {
			w.check(err)
			e.Body = &eventlog.Tick{}
			var batch eventlog.Batch
			batch.Add(e)
			frame := eventlog.BuildFrames(at, &batch)[0]
			w.check(out.Frame(frame))
			at = frame.End()
		}
		w.check(out.Finish())
		return forged.Bytes()
	}
	flip := func(data []byte) []byte {
		data[len(data)/2] ^= 1
		return data
	}
	for name, c := range map[string]struct {
		change func(*world)
		want   string
	}{
		"first seal removed":  {func(w *world) { w.check(os.Remove(sealFile(w, 1))) }, "seal 1 is missing"},
		"middle seal removed": {func(w *world) { w.check(os.Remove(sealFile(w, 2))) }, "seal 2 is missing"},
		"last seal removed":   {func(w *world) { w.check(os.Remove(sealFile(w, 4))) }, "seal 4 is missing"},
		"last seal and head removed": {func(w *world) {
			w.check(errors.Join(os.Remove(sealFile(w, 4)), os.Remove(w.files("head")[0])))
		}, "seal 4 may have been removed"},
		"tail cut and head put back": {func(w *world) {
			data, err := os.ReadFile(sealFile(w, 3))
			w.check(errors.Join(err, os.Remove(sealFile(w, 4)), os.WriteFile(w.files("head")[0], data, 0o600)))
			w.now = w.now.Add(6 * time.Minute)
		}, "seal 4 is late or missing"},
		"seal cut":   {func(w *world) { w.edit(sealFile(w, 2), func(data []byte) []byte { return data[:100] }) }, "seal 2 is damaged"},
		"seal moved": {func(w *world) { w.check(os.Rename(sealFile(w, 3), sealFile(w, 2))) }, "holds seal 3"},
		"seal edited": {func(w *world) {
			w.edit(sealFile(w, 2), func(data []byte) []byte { return bytes.Replace(data, []byte("the-cluster"), []byte("any-cluster"), 1) })
		}, "seal 2 has no valid signature"},
		"seal signed anew": {func(w *world) {
			w.edit(sealFile(w, 2), func(data []byte) []byte {
				s, err := seal.Parse(data)
				w.check(err)
				s.Cluster = "any-cluster"
				s, err = seal.Sign(s.Seal, []seal.PrivateKey{w.key})
				w.check(err)
				return s.Data
			})
		}, "seal 3 is forked"},
		"wrong key":       {func(w *world) { w.key = w.newKey("other") }, "seal 1 has no valid signature"},
		"frames removed":  {func(w *world) { w.check(os.Remove(w.files("*/frames/*")[1])) }, "seal 2 covers frames 11 to 18"},
		"frame flipped":   {func(w *world) { w.edit(w.files("*/frames/*")[1], flip) }, "seal 2 covers frame 1"},
		"frames forged":   {func(w *world) { w.edit(w.files("*/frames/*")[1], func(data []byte) []byte { return forge(w, data) }) }, "seal 2 covers frames 11 to 18, and they were rewritten"},
		"snapshot edited": {func(w *world) { w.edit(w.files("*/snapshots/*.state")[1], flip) }, ".state, which was rewritten"},
		"snapshot added": {func(w *world) {
			w.check(os.WriteFile(filepath.Join(w.files("*/snapshots")[0], "000000000003-x.state"), nil, 0o600))
		}, "no seal lists the file"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			s, _ := w.start(nil)
			w.minutes(s, 4)
			w.wantWhole(nil)
			c.change(w)
			w.wantProblem(w.report(w.dir, nil), c.want)
		})
	}
}

func TestRollbackIsRefusedUntilAccepted(t *testing.T) {
	w := newWorld(t)
	s, kill := w.start(nil)
	w.minutes(s, 2)
	yesterday, parting := w.copyLog(), w.head().Frame+1

	// All of this happens between two seals.
	w.write(2, 10)
	forbidden := w.head()
	w.check(s.step(t.Context()))
	w.log = yesterday
	w.write(4, 10)
	w.check(s.step(t.Context()))
	place := fmt.Sprintf("at frame %d ", parting)
	w.wantProblem(w.report(w.dir, nil), "seal 3", place, "rolled back")
	if end := w.report(w.dir, nil).End; end != forbidden || !s.status.refused {
		t.Errorf("the archive ends at %v, and the sealer saw %v", end, forbidden)
	}
	kill()

	w.now = w.now.Add(time.Hour)
	for _, accepted := range []uint64{0, 2} {
		if err := w.once(func(o *Options) { o.AcceptBreak = accepted }); !errors.Is(err, ErrRefused) {
			t.Fatalf("with consent to seal %d: %v", accepted, err)
		}
	}
	w.check(w.once(func(o *Options) { o.AcceptBreak = 3 }))
	breaks := w.wantWhole(nil).Breaks
	if len(breaks) != 1 || !strings.Contains(breaks[0].Cause, place) {
		t.Fatalf("the breaks are %v", breaks)
	}
	if replaced := w.report(w.dir, nil).Replaced; !replaced.Equal(w.now) || !w.report(breaks[0].Earlier, nil).Replaced.IsZero() {
		t.Errorf("only the second chain replaced another, at %v, and the report says %v", w.now, replaced)
	}
	earlier, err := source.OpenLog(t.Context(), breaks[0].Earlier, stream.Remote{})
	w.check(err)
	if _, end, err := store.Check(t.Context(), earlier.Log); err != nil || end != forbidden || w.report(breaks[0].Earlier, nil).End != forbidden {
		t.Errorf("the earlier chain ends at %v: %v", end, err)
	}

	// The consent was for that break alone.
	s, _ = w.start(func(o *Options) { o.AcceptBreak = 3 })
	shorter := w.copyLog()
	w.minutes(s, 1)
	w.log = shorter
	if err := s.step(t.Context()); !errors.Is(err, errShort) {
		t.Fatal(err)
	}
	w.now = w.now.Add(shortFor)
	w.check(s.step(t.Context()))
	w.wantProblem(w.report(w.dir, nil), "seal 6", "the log ends before it")
}

func TestAnInterruptedSealLosesNothing(t *testing.T) {
	// interrupt leaves the files of a seal, as a sealer does that is killed just before it stores the seal itself.
	interrupt := func(w *world) {
		s, kill := w.start(nil)
		defer kill()
		w.minutes(s, 1)
		head, err := os.ReadFile(w.files("head")[0])
		w.check(err)
		w.minutes(s, 1)
		seals := w.files("seals/*")
		w.check(errors.Join(os.Remove(seals[len(seals)-1]), os.WriteFile(w.files("head")[0], head, 0o600)))
	}
	w := newWorld(t)
	interrupt(w)
	interrupt(w)
	w.check(w.once(nil))
	w.wantWhole(nil)

	interrupt(w)
	stored := w.report(w.dir, nil).Log
	w.log = &eventlog.Memory{}
	w.check(store.Copy(t.Context(), w.log, stored))
	w.write(20, 10)
	if err := w.once(nil); !errors.Is(err, ErrRefused) {
		t.Errorf("the log was rolled back behind frames that had no seal yet: %v", err)
	}
}

func TestFramesWaitWhileTheArchiveFails(t *testing.T) {
	w := newWorld(t)
	s, _ := w.start(nil)
	w.minutes(s, 1)
	seals := filepath.Join(w.dir, "seals")
	w.check(errors.Join(os.Rename(seals, seals+"-away"), os.WriteFile(seals, nil, 0o600)))
	for range 2 {
		w.now = w.now.Add(time.Minute)
		w.write(7, 10)
		if err := s.step(t.Context()); err == nil || s.status.failures == 0 || s.status.unsealed == 0 {
			t.Fatalf("%v, with %+v", err, s.status)
		}
	}
	w.check(errors.Join(os.Remove(seals), os.Rename(seals+"-away", seals)))
	w.minutes(s, 1)
	w.wantWhole(nil)
}

func TestALongLogThatRetentionHasTrimmedIsSealedInParts(t *testing.T) {
	w := newWorld(t)
	w.write(6, 10)
	snapshots, err := store.Snapshots(t.Context(), w.log)
	w.check(errors.Join(err, w.log.Purge(t.Context(), snapshots[0].Seq+1)))
	for range 6 {
		w.write(3, mostBytes/16) // Each event spans frames.
	}
	w.check(w.once(nil))
	if report := w.wantWhole(nil); report.Seals != 2 || report.Start.Seq != snapshots[0].Seq {
		t.Errorf("%d seals cover the events after %d", report.Seals, report.Start.Seq)
	}
}

func TestLateSealsAndUnsealedEvents(t *testing.T) {
	w := newWorld(t)
	w.now = w.now.Add(time.Hour)
	w.check(w.once(nil))
	w.write(3, 10)
	withLog := func(o *archive.CheckOptions) { o.Live = w.log }
	if report := w.report(w.dir, withLog); !report.OK || report.Unsealed.Events != 3 || report.Backlog != 2 {
		t.Fatalf("%+v", report)
	}

	w.now = w.now.Add(7 * time.Minute)
	if report := w.report(w.dir, nil); !report.OK || !report.Closed {
		t.Fatalf("an archive whose sealer stopped in order: %+v", report)
	}
	w.wantProblem(w.report(w.dir, withLog), "seal 2 is late or missing")
	w.check(w.once(nil))
	w.wantProblem(w.report(w.dir, nil), "seal 2 is 6m0s late")
	w.wantWhole(func(o *archive.CheckOptions) { o.MaxDelay = 6 * time.Minute })

	w.write(1, 10)
	w.check(w.once(nil))
	w.wantWhole(func(o *archive.CheckOptions) { o.FirstEvent = w.head().Seq })
}

func TestKeysTakeOverOnlyFromEachOther(t *testing.T) {
	w := newWorld(t)
	first, second := w.key, w.newKey("second")
	signing := func(keys ...seal.PrivateKey) func(*Options) { return func(o *Options) { o.Keys = keys } }
	both := func(o *archive.CheckOptions) { o.Keys = []seal.PublicKey{first.Public, second.Public} }
	w.check(w.once(nil))
	w.wantProblem(w.report(w.dir, both), second.Public.Name()+" signed none")
	if err := w.once(signing(second)); !errors.Is(err, archive.ErrUnusable) {
		t.Fatalf("a new key alone: %v", err)
	}
	w.check(errors.Join(w.once(signing(first, second)), w.once(signing(second))))
	report := w.wantWhole(both)
	if keys := report.Keys; keys[0].Last != 2 || keys[1].First != 2 || keys[1].Last != 3 {
		t.Errorf("%+v", keys)
	}
	w.wantProblem(w.report(w.dir, nil), "seal 3 has no valid signature", second.Public.Name())

	last := report.Log.Seal()
	next := last.Seal
	next.Number++
	next.Previous = last.Hash()
	forged, err := seal.Sign(next, []seal.PrivateKey{first})
	w.check(errors.Join(err, os.WriteFile(filepath.Join(w.dir, "seals/000000000004.seal"), forged.Data, 0o600)))
	w.wantProblem(w.report(w.dir, both), "seal 4 is signed by "+first.Public.Name())
}

// A signature does not cover the signatures beside it, so anyone can add their own to an old seal.
func TestANewerKeyCannotAdoptAnOldSeal(t *testing.T) {
	w := newWorld(t)
	first := w.key
	private, _, err := seal.GenerateKey("stolen")
	w.check(err)
	stolen, err := seal.ParsePrivateKey(private)
	w.check(err)
	signer, err := note.NewSigner(private)
	w.check(err)
	w.check(w.once(nil))

	genuine := w.report(w.dir, nil).Log.Seal()
	var opened *note.UnverifiedNoteError
	if _, err := note.Open(genuine.Data, nil); !errors.As(err, &opened) {
		t.Fatal(err)
	}
	adopted := genuine
	adopted.Data, err = note.Sign(opened.Note, signer)
	w.check(err)
	next := genuine.Seal
	next.Number++
	next.Previous = adopted.Hash()
	next.Files = nil
	forged, err := seal.Sign(next, []seal.PrivateKey{stolen})
	w.check(err)
	for name, data := range map[string][]byte{"seals/000000000001.seal": adopted.Data, "seals/000000000002.seal": forged.Data, "head": forged.Data} {
		w.check(os.WriteFile(filepath.Join(w.dir, name), data, 0o600))
	}
	both := func(o *archive.CheckOptions) { o.Keys = []seal.PublicKey{first.Public, stolen.Public} }
	w.wantProblem(w.report(w.dir, both), "seal 2 is signed by "+stolen.Public.Name())
}

func TestASealerCannotExcuseItsOwnAbsence(t *testing.T) {
	w := newWorld(t)
	s, _ := w.start(func(o *Options) { o.Interval = time.Hour })
	w.minutes(s, 1)
	w.now = w.now.Add(time.Hour)
	w.wantProblem(w.report(w.dir, nil), "seal 2 is late or missing")
	w.check(s.step(t.Context()))
	w.wantProblem(w.report(w.dir, nil), "seal 2 is 59m0s late")
	w.wantWhole(func(o *archive.CheckOptions) { o.MaxDelay = time.Hour })
}

// failAfterSecondSeal has the archive take seal 2 and then fail, until mend is called.
func (w *world) failAfterSecondSeal() (s *Sealer, mend func()) {
	s, _ = w.start(nil)
	w.minutes(s, 1)
	head := w.files("head")[0]
	w.check(errors.Join(os.Rename(head, head+"-away"), os.Mkdir(head, 0o700)))
	w.now = w.now.Add(time.Minute)
	w.write(2, 10)
	if err := s.step(w.Context()); err == nil {
		w.Fatal("the head was written")
	}
	return s, func() {
		w.check(errors.Join(os.Remove(head), os.Rename(head+"-away", head)))
		w.now = w.now.Add(retryEvery)
	}
}

// A bucket may show a write only after the request has failed, and would then have two seals of one number.
func TestASealThatMayHaveBeenStoredIsNeverSignedAnew(t *testing.T) {
	w := newWorld(t)
	s, mend := w.failAfterSecondSeal()
	second := w.files("seals/*")[1]
	underWay, err := os.ReadFile(second)
	w.check(errors.Join(err, os.Remove(second)))
	mend()
	w.minutes(s, 1)
	w.check(os.WriteFile(second, underWay, 0o600))
	w.wantWhole(nil)
}

func TestARollbackIsRememberedWhileASealIsInDoubt(t *testing.T) {
	w := newWorld(t)
	s, mend := w.failAfterSecondSeal()
	before := w.copyLog()
	w.write(2, 10)
	forbidden := w.head()
	w.check(s.step(t.Context()))
	w.log = before
	w.write(4, 10)
	w.check(s.step(t.Context()))
	mend()
	w.check(s.step(t.Context()))
	report := w.report(w.dir, nil)
	w.wantProblem(report, "seal 3", "rolled back")
	if report.End != forbidden {
		t.Errorf("the archive ends at %v, and the sealer saw %v", report.End, forbidden)
	}
}
