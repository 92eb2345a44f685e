package stream

import (
	"context"
	"crypto/sha256"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/internal/logtest"
)

var (
	quiet  = slog.New(slog.DiscardHandler)
	origin eventlog.Position
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func mustOpen(t testing.TB, options Options) *Stream {
	t.Helper()
	if options.Logger == nil {
		options.Logger = quiet
	}
	s, err := Open(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func mustRead(t testing.TB, dir string) Reader {
	t.Helper()
	r, err := ReadDir(t.Context(), dir)
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	return r
}

func fingerprint(t *testing.T, dir string) map[string][32]byte {
	t.Helper()
	sums := map[string][32]byte{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == "lock" {
			return err
		}
		data, err := os.ReadFile(path)
		sums[path] = sha256.Sum256(data)
		return err
	}))
	return sums
}

func TestReadersFollowAcrossRestarts(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 40))
	s := mustOpen(t, Options{Dir: dir})
	end := logtest.Append(t, s, logtest.Frames("a", origin, 300, 100))
	end = logtest.Append(t, s, logtest.BuildFrames(end, logtest.Event("a", 301, 1<<20)))
	check(t, s.PutBlob(t.Context(), "blob", []byte("content")))

	r := mustRead(t, dir)
	logtest.WantEvents(t, r, origin, 301)
	if r.(*dirReader).running == nil {
		t.Error("a running log was not read through its socket")
	}
	check(t, s.Close())

	before := fingerprint(t, dir)
	logtest.WantEvents(t, r, origin, 301)
	if data, err := r.Blob(t.Context(), "blob"); err != nil || string(data) != "content" {
		t.Errorf("blob: %q, %v", data, err)
	}
	if diff := cmp.Diff(before, fingerprint(t, dir)); diff != "" {
		t.Errorf("reading changed the directory: %s", diff)
	}

	s = mustOpen(t, Options{Dir: dir})
	logtest.Append(t, s, logtest.Frames("b", end, 2, 100))
	logtest.WantEvents(t, r, end, 2)
	check(t, s.Health())
	check(t, s.Ready())
	check(t, errors.CombineErrors(r.Close(), s.Close()))
}

func TestDirectoryIsPrivateAndLocked(t *testing.T) {
	dir := t.TempDir()
	mustOpen(t, Options{Dir: dir})
	if _, err := Open(t.Context(), Options{Dir: dir}); !errors.Is(err, ErrInUse) {
		t.Errorf("a second opener got %v", err)
	}
	for _, path := range []string{dir, directory(dir).log(), directory(dir).socket()} {
		info, err := os.Stat(path)
		if check(t, err); info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestSocketIsReadOnly(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, Options{Dir: dir})
	logtest.Append(t, s, logtest.Frames("a", origin, 3, 10))
	refusals := make(chan error, 1)
	conn, err := nats.Connect("", nats.InProcessServer(directory(dir)),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	check(t, err)
	defer conn.Close()
	for _, subject := range []string{subjectOf(DefaultName), "$JS.API.STREAM.PURGE.BERTH", "$JS.API.STREAM.DELETE.BERTH"} {
		check(t, conn.Publish(subject, nil))
		if err := <-refusals; !errors.Is(err, nats.ErrPermissionViolation) {
			t.Errorf("%s: %v", subject, err)
		}
	}
	logtest.WantEvents(t, s, origin, 3)
}

func TestDamagedFiles(t *testing.T) {
	// 100 frames of 200 kB fill three blocks.
	sound := t.TempDir()
	s := mustOpen(t, Options{Dir: sound})
	logtest.Append(t, s, logtest.Frames("a", origin, 100, 200_000))
	check(t, s.Close())

	flip := func(offset int) func(string) error {
		return func(path string) error {
			data, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			data[offset] ^= 1
			return os.WriteFile(path, data, 0o600)
		}
	}
	cut := func(size int64) func(string) error { return func(path string) error { return os.Truncate(path, size) } }
	for name, c := range map[string]struct {
		file   string
		damage func(string) error
		frame  uint64
	}{
		"flipped frame":          {"1.blk", flip(500_000), 3},
		"flipped record time":    {"2.blk", flip(13), 42},
		"flipped in last block":  {"3.blk", flip(300_000), 84},
		"cut tail":               {"3.blk", cut(300_000), 84},
		"last block emptied":     {"3.blk", cut(0), 83},
		"first block removed":    {"1.blk", os.Remove, 1},
		"a middle block removed": {"2.blk", os.Remove, 42},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "copy")
			check(t, os.CopyFS(dir, os.DirFS(sound)))
			check(t, c.damage(filepath.Join(dir, "log/jetstream/$G/streams/BERTH/msgs", c.file)))
			before := fingerprint(t, dir)

			_, err := logtest.Read(t, mustRead(t, dir), origin)
			logtest.WantDamage(t, err, c.frame)
			_, err = Open(t.Context(), Options{Dir: dir, Logger: quiet})
			logtest.WantDamage(t, err, c.frame)
			if diff := cmp.Diff(before, fingerprint(t, dir)); diff != "" {
				t.Errorf("the damage was made worse: %s", diff)
			}
		})
	}
}

func TestLostStreamIsNotCreatedAgain(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, Options{Dir: dir})
	logtest.Append(t, s, logtest.Frames("a", origin, 3, 10))
	check(t, s.Close())
	check(t, os.WriteFile(filepath.Join(dir, "log/jetstream/$G/streams/BERTH/meta.inf"), []byte("{}"), 0o600))
	_, err := Open(t.Context(), Options{Dir: dir, Logger: quiet})
	logtest.WantDamage(t, err, 0)
	logtest.WantEvents(t, mustRead(t, dir), origin, 3)
}

func TestTornRecordAfterTheHeadWasNeverWritten(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, Options{Dir: dir})
	frames := logtest.Frames("a", origin, 4, 1000)
	logtest.Append(t, s, frames[:3])
	crashed := s.currentHead()
	logtest.Append(t, s, frames[3:])
	check(t, s.Close())
	messages := filepath.Join(dir, "log/jetstream/$G/streams/BERTH/msgs")
	check(t, os.WriteFile(directory(dir).head(), crashed.encode(), 0o600))
	check(t, os.Truncate(filepath.Join(messages, "1.blk"), 4000))
	check(t, os.Remove(filepath.Join(messages, "index.db")))

	s = mustOpen(t, Options{Dir: dir})
	logtest.Append(t, s, logtest.Frames("b", frames[2].End(), 2, 10))
	logtest.WantEvents(t, s, origin, 5)
}

// crashed returns what a kill would leave of a running directory.
func crashed(t *testing.T, dir string) string {
	check(t, os.RemoveAll(directory(dir).socket()))
	image := filepath.Join(t.TempDir(), "image")
	check(t, os.CopyFS(image, os.DirFS(dir)))
	return image
}

func TestStartAfterAKill(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, Options{Dir: dir})
	frames := logtest.Frames("a", origin, 20, 100)
	logtest.Append(t, s, frames[:10])
	check(t, s.Purge(t.Context(), 3))
	logtest.Append(t, s, frames[10:19])

	restarted := mustOpen(t, Options{Dir: crashed(t, dir)})
	logtest.Append(t, restarted, frames[19:])
	logtest.WantEvents(t, restarted, frames[1].End(), 18)

	// The first frame is purged, but the server would cut the file where it is damaged.
	image := crashed(t, dir)
	block, err := os.OpenFile(filepath.Join(image, "log/jetstream/$G/streams/BERTH/msgs/1.blk"), os.O_WRONLY, 0)
	check(t, err)
	_, err = block.WriteAt([]byte("scribble"), 150)
	check(t, errors.CombineErrors(err, block.Close()))
	_, err = Open(t.Context(), Options{Dir: image, Logger: quiet})
	logtest.WantDamage(t, err, 0)
	logtest.WantEvents(t, mustRead(t, image), frames[1].End(), 17)
}

func TestPurge(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, Options{Dir: dir})
	// They fill two blocks, of which the purge removes one and rewrites the other.
	frames := logtest.Frames("a", origin, 30, 500_000)
	logtest.Append(t, s, frames)
	for _, first := range []uint64{0, 1, 31, 999} {
		wantError(t, s.Purge(t.Context(), first), "cannot purge")
	}
	check(t, s.Purge(t.Context(), 27))
	expect := func(log eventlog.Log) {
		t.Helper()
		if _, err := logtest.Read(t, log, origin); !errors.Is(err, eventlog.ErrPurged) {
			t.Errorf("reading purged frames: %v", err)
		}
		logtest.WantEvents(t, log, frames[25].End(), 4)
	}
	expect(s)
	check(t, s.Close())
	expect(mustRead(t, dir))
	expect(mustOpen(t, Options{Dir: dir}))
}

func TestFullLogWaitsForRetention(t *testing.T) {
	s := mustOpen(t, Options{Dir: t.TempDir(), MaxBytes: 1 << 20})
	frames := logtest.Frames("a", origin, 12, 100_000)
	logtest.Append(t, s, frames[:10])
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	done := make(chan error)
	go func() { done <- errors.CombineErrors(s.Append(ctx, frames[10]), s.Append(ctx, frames[11])) }()
	eventually(t, func() bool { return s.Ready() != nil })
	check(t, s.Purge(ctx, 8))
	check(t, <-done)
	logtest.WantEvents(t, s, frames[6].End(), 5)
}

func TestReplaceKeepsTheOldLogAside(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, Options{Dir: dir})
	frames := logtest.Frames("a", origin, 9, 10)
	logtest.Append(t, s, frames)
	check(t, s.Close())

	restore := func(frames []eventlog.Frame, end eventlog.Position) string {
		s, err := Replace(t.Context(), Options{Dir: dir}, Origin{Start: frames[0].Start(), End: end, Break: "restored"})
		check(t, err)
		logtest.Append(t, s, frames)
		check(t, s.Close())
		return s.Aside()
	}
	logtest.WantEvents(t, mustRead(t, restore(frames[3:5], frames[5].End())), origin, 9)
	_, err := Open(t.Context(), Options{Dir: dir})
	logtest.WantDamage(t, err, 6)

	restore(frames[3:6], frames[5].End())
	s = mustOpen(t, Options{Dir: dir})
	logtest.WantEvents(t, s, frames[2].End(), 3)
	if at, later := s.Break(frames[5].End()), s.Break(frames[6].End()); at != "restored" || later != "" {
		t.Errorf("the break is %q, and a frame later %q", at, later)
	}
}

func TestHeadFormat(t *testing.T) {
	want := head{eventlog.Position{Frame: 7, Seq: 42, Hash: sha256.Sum256(nil)}, 3, strings.Repeat("G", 26), true}
	golden := logtest.Golden(t, "testdata/head-v1", want.encode())
	if got, err := decodeHead(golden, "test"); err != nil || got != want {
		t.Errorf("got %v, %v", got, err)
	}
	if len(head{}.encode()) != len(golden) {
		t.Error("records differ in length")
	}
	golden[30] ^= 1
	_, err := decodeHead(golden, "test")
	logtest.WantDamage(t, err, 0)
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out")
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	s := mustOpen(b, Options{Dir: b.TempDir()})
	var end eventlog.Position
	for b.Loop() {
		end = logtest.Append(b, s, logtest.Frames("a", end, 1, 200))
	}
}
