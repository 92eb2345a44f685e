package store

import (
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"go.uber.org/goleak"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector"
)

func TestRestartFoldsOnlyTheTail(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	dir := t.TempDir()
	open := func() *stream.Stream {
		log, err := stream.Open(t.Context(), stream.Options{Dir: dir, Logger: quiet})
		check(t, err)
		return log
	}
	log := open()
	c := newCluster(t, log, 1)
	k := c.lead(log, Options{Dir: dir})
	c.begin()
	c.run(500, 10)
	if lag := k.Status().Lag; lag != c.state.Seq() {
		t.Errorf("the lag is %d before the first commit", lag)
	}
	if c.upkeep(); k.Status().Lag != 0 {
		t.Errorf("the lag is %d after it", k.Status().Lag)
	}
	k.Close()
	c.keeper = nil
	c.run(3, 1)
	check(t, log.Close())

	log = open()
	reads := &counted{Log: log}
	c.lead(struct {
		*counted
		writes
	}{reads, log}, Options{Dir: dir}).Close()
	if check(t, log.Close()); reads.frames != 3 {
		t.Errorf("%d frames were folded", reads.frames)
	}
}

func TestALargeCommitGoesInPartsAndACrashBetweenThemIsNoDamage(t *testing.T) {
	log, c := recorded(t, 2)
	dir := t.TempDir()
	c.lead(log, Options{Dir: dir}).Close()
	file := cacheFileIn(dir)
	cache, _, err := file.load()
	check(t, err)
	at, before := cache.meta.at, cache.meta.count
	large := func(key string) projector.Entry {
		return projector.Entry{Key: []byte(key), Value: make([]byte, maxTransaction)}
	}
	check(t, cache.commitInParts(at, []projector.Entry{large("a"), large("b"), large("c")}))
	if cache.meta.at != at || cache.meta.count != before+3 {
		t.Errorf("the cache has %d new entries at %+v", cache.meta.count-before, cache.meta.at)
	}

	// bbolt refuses an empty key, which leaves the file as a crash after the first part would.
	if err := cache.commitInParts(at, []projector.Entry{large("d"), large("")}); err == nil || cache.meta.count != before+4 {
		t.Fatalf("the cache has %d new entries, and the error is %v", cache.meta.count-before, err)
	}
	cache.close()
	k := c.lead(log, Options{Dir: dir})
	defer k.Close()
	if failures := k.Status().Failures; failures != 0 {
		t.Errorf("%d failures were counted", failures)
	}
}

type writes interface {
	Append(context.Context, eventlog.Frame) error
	Purge(context.Context, uint64) error
	PutBlob(context.Context, string, []byte) error
	DeleteBlob(context.Context, string) error
}

func TestDamagedCacheRebuildsToTheSameDigest(t *testing.T) {
	const page = 4096
	log, c := recorded(t, 2)
	dir := t.TempDir()
	path := string(cacheFileIn(dir))
	k := c.lead(log, Options{Dir: dir})
	stale, err := os.ReadFile(path)
	check(t, err)
	c.churn(2, 0)
	k.Close()
	sound, err := os.ReadFile(path)
	check(t, err)
	used := (slices.IndexFunc(slices.Collect(slices.Chunk(sound, page)), func(p []byte) bool { return slices.Max(p) == 0 })) * page

	random := rand.New(rand.NewPCG(1, 2))
	anyPage := func(data []byte) []byte { return data[random.IntN(used/page)*page:][:page] }
	for name, damage := range map[string]func([]byte) []byte{
		"stale":       func([]byte) []byte { return stale },
		"emptied":     func([]byte) []byte { return nil },
		"cut":         func(data []byte) []byte { return data[:random.IntN(used)] },
		"zeroed page": func(data []byte) []byte { clear(anyPage(data)); return data },
		"garbage page": func(data []byte) []byte {
			_, _ = rand.NewChaCha8([32]byte{byte(random.Uint32())}).Read(anyPage(data))
			return data
		},
		"flipped bits": func(data []byte) []byte {
			for range 5 {
				data[random.IntN(used)] ^= 1 << random.IntN(8)
			}
			return data
		},
	} {
		noticed := false
		// Many pages are free, and damage to those is no damage.
		for try := 0; try < 12 || !noticed && name != "stale" && try < 200; try++ {
			// A new file, since the last one may still be mapped.
			check(t, errors.CombineErrors(os.Remove(path), os.WriteFile(path, damage(slices.Clone(sound)), 0o600)))
			k := c.lead(log, Options{Dir: dir})
			noticed = noticed || k.Status().Failures > 0
			k.Close()
		}
		if noticed != (name != "stale") {
			t.Errorf("%s: noticed is %v", name, noticed)
		}
	}

	check(t, os.Remove(path))
	c.lead(log, Options{Dir: dir}).Close()
	check(t, os.WriteFile(path+".reading", nil, 0o600))
	if k := c.lead(log, Options{Dir: dir}); k.Status().Failures != 1 {
		t.Error("a file that killed the last process was read again")
	}
}

func TestCacheDamagedWhileRunning(t *testing.T) {
	log, dir := &eventlog.Memory{}, t.TempDir()
	c := newCluster(t, log, 3)
	k := c.lead(log, Options{Dir: dir, SnapshotEvery: 200})
	c.begin()
	c.churn(2, 0)
	check(t, os.Truncate(string(cacheFileIn(dir)), 8192))
	c.churn(2, 0)
	if status := k.Status(); status.Failures == 0 || status.Snapshot.Seq < 800 {
		t.Errorf("%+v", status)
	}

	k.Commit(c.out.Position(), make([]projector.Entry, maxPending+1))
	c.churn(2, 0)
	wantDigests(t, log, c.digests, 1, End)
	k.Close()
	if k = c.lead(log, Options{Dir: dir}); k.Status().Failures != 0 {
		t.Error("the rebuilt cache was not used")
	}
}

type regenerated struct{ *eventlog.Memory }

func (r regenerated) Bounds(ctx context.Context) (eventlog.Bounds, error) {
	bounds, err := r.Memory.Bounds(ctx)
	bounds.Generation = "repaired"
	return bounds, err
}

func TestCacheAheadOfTheLogIsAnAlarm(t *testing.T) {
	log, c := recorded(t, 4)
	dir := t.TempDir()
	c.lead(log, Options{Dir: dir}).Close()

	short := &eventlog.Memory{}
	check(t, Copy(t.Context(), short, exported(t, log, 0, 1000)))
	other, longer := recorded(t, 5)
	longer.run(500, 1)
	for _, log := range []eventlog.Store{short, other, &eventlog.Memory{}} {
		k := Open(log, Options{Dir: dir, Logger: quiet})
		_, err := k.Load(t.Context())
		k.Close()
		wantDamage(t, err)
	}
	longer.lead(regenerated{other}, Options{Dir: dir})
}

func TestStandbyFollowsAndTakesOver(t *testing.T) {
	log, standbyDir := &eventlog.Memory{}, t.TempDir()
	c := newCluster(t, log, 6)
	leader := c.lead(log, Options{Dir: t.TempDir(), Retention: Retention{MaxAge: time.Hour}})
	c.begin()
	c.flush()

	standby := Open(log, Options{Dir: standbyDir, Logger: quiet, Interval: time.Millisecond})
	defer standby.Close()
	f, err := standby.Load(t.Context())
	check(t, err)
	if c.churn(8, time.Hour); leader.Status().Oldest.Seq <= f.State().Seq() {
		t.Fatal("retention did not overtake the standby")
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- f.Run(ctx) }()
	c.run(300, 10)
	eventually(t, func() bool {
		standby.mu.Lock()
		defer standby.mu.Unlock()
		return standby.saved == c.state.Seq()
	})
	cancel()
	check(t, <-done)

	// The leader dies within a large event.
	c.run(10, 1)
	var batch eventlog.Batch
	large := make([]byte, 600_000)
	batch.Add(eventlog.Event{Seq: c.state.Seq() + 1, Time: c.now, Body: &eventlog.Epoch{Mode: eventlog.ModeLive, Config: large}})
	piece := eventlog.BuildFrames(c.out.Position(), &batch)[0]
	check(t, log.Append(t.Context(), piece))
	if check(t, f.CatchUp(t.Context())); f.State().Digest() != c.state.Digest() || f.Position() != piece.End() {
		t.Fatalf("the standby is at %v", f.Position())
	}

	c.keeper, c.state, c.out = standby, f.State(), NewRecording(log, f.Position())
	c.run(100, 10)
	standby.Close()
	c.lead(log, Options{Dir: standbyDir})
	wantDigests(t, log, c.digests, piece.First, End)
}
