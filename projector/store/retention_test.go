package store

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
)

func leading(t *testing.T, options Options) (*eventlog.Memory, *cluster) {
	log := &eventlog.Memory{}
	c := newCluster(t, log, 1)
	options.Dir = t.TempDir()
	c.lead(log, options)
	c.begin()
	return log, c
}

// roomOf is a volume whose capacity others may lower.
func roomOf(capacity *int64) func(context.Context) (eventlog.Room, error) {
	limit := *capacity
	return func(context.Context) (eventlog.Room, error) {
		return eventlog.Room{Limit: limit, Capacity: *capacity}, nil
	}
}

func oldest(t *testing.T, log eventlog.Log) Moment {
	t.Helper()
	_, _, err := Check(t.Context(), log)
	check(t, err)
	r, err := RangeOf(t.Context(), log)
	check(t, err)
	return r.Oldest
}

func TestRetentionByAge(t *testing.T) {
	log, c := leading(t, Options{Retention: Retention{MaxAge: 8 * time.Hour}})
	c.churn(20, time.Hour)
	first := oldest(t, log)
	if age := c.now.Sub(first.Time); age < 8*time.Hour || age > 11*time.Hour || c.keeper.Status().Oldest != first {
		t.Errorf("the oldest moment is %v ago, and the status has %v", age, c.keeper.Status().Oldest)
	}
	wantDigests(t, log, c.digests, first.Seq, End)
	wantLives(t, log, c.lives, first.Seq)

	// However long nothing happens, two snapshots stay and no more are taken.
	for range 3 {
		c.now = c.now.Add(100 * time.Hour)
		for _, checkpoint := range c.upkeep() {
			c.emit(checkpoint)
		}
		c.flush()
	}
	c.now = c.now.Add(100 * time.Hour)
	blobs, err := log.Blobs(t.Context())
	if check(t, err); len(blobs) != keptSnapshots*3 || len(c.upkeep()) != 0 {
		t.Errorf("an idle log has the blobs %v", blobs)
	}
}

func TestRetentionBySize(t *testing.T) {
	const budget = 200 << 10
	for name, options := range map[string]Options{
		"given":    {Retention: Retention{MaxBytes: budget}},
		"capacity": {Retention: Retention{MaxBytes: 1 << 30}, Room: roomOf(new(int64(2 * budget)))},
	} {
		log, c := leading(t, options)
		c.churn(30, time.Second)
		status := c.keeper.Status()
		if used := status.LogBytes + status.SnapshotBytes; used > budget || used < budget/2 || oldest(t, log).Seq == 1 {
			t.Errorf("%s: %+v", name, status)
		}
	}
}

func TestOthersWhoFillTheVolumeShortenNoHistory(t *testing.T) {
	capacity := int64(1 << 30)
	log, c := leading(t, Options{SnapshotEvery: 100, Room: roomOf(&capacity)})
	c.churn(20, time.Second)
	c.upkeep()
	status := c.keeper.Status()
	held := status.LogBytes + status.SnapshotBytes

	capacity = held
	c.upkeep()
	if first := oldest(t, log); first.Seq != 1 {
		t.Fatalf("a full volume moved the log's start to %v", first)
	}

	// If they stay, the log goes on into what room is left.
	capacity = held * 5 / 4
	c.churn(30, time.Second)
	if first := oldest(t, log); first.Seq != 1 || c.keeper.Status().EarlyRemovals > 0 {
		t.Errorf("the log's start has moved to %v: %+v", first, c.keeper.Status())
	}
}

func TestRetentionWaits(t *testing.T) {
	options := Options{Retention: Retention{MaxAge: time.Hour}}
	t.Run("for an open decision", func(t *testing.T) {
		log, c := leading(t, options)
		c.churn(3, time.Hour)
		stuck := c.newPod("stuck")
		c.advance(stuck)
		c.advance(stuck)
		if c.churn(6, time.Hour); oldest(t, log).Seq >= stuck.decision {
			t.Fatal("an open decision was removed")
		}
		c.advance(stuck)
		c.advance(stuck)
		if c.churn(1, time.Hour); oldest(t, log).Seq < stuck.decision {
			t.Fatal("a closed decision was kept")
		}
		pods, err := OpenPods(t.Context(), log)
		check(t, err)
		if found, err := pods.Find(t.Context(), Query{Name: "stuck"}); err != nil || len(found) != 1 {
			t.Errorf("found %v: %v", found, err)
		}
	})
	t.Run("for a Checkpoint", func(t *testing.T) {
		log, c := leading(t, options)
		for range 5 {
			c.run(100, 10)
			if c.now = c.now.Add(time.Hour); len(c.upkeep()) != 1 {
				t.Fatal("no snapshot was taken")
			}
		}
		if oldest(t, log).Seq != 1 {
			t.Error("frames were removed behind a snapshot that the log does not name")
		}
	})
	t.Run("for a sound snapshot", func(t *testing.T) {
		log, c := leading(t, Options{SnapshotEvery: 100, Retention: options.Retention})
		c.churn(4, 0)
		for _, id := range c.keeper.upkeep.catalog.snapshots[1:] {
			corrupt(t, log, id.String()+stateBlob)
		}
		c.now = c.now.Add(2 * time.Hour)
		if c.upkeep(); oldest(t, log).Seq != 1 {
			t.Error("frames were removed behind a damaged snapshot")
		}
	})
	t.Run("for leadership", func(t *testing.T) {
		log, c := leading(t, options)
		c.keeper.SetLeading(false)
		c.churn(5, time.Hour)
		if blobs, err := log.Blobs(t.Context()); err != nil || len(blobs) != 0 {
			t.Errorf("a standby wrote %v: %v", blobs, err)
		}
	})
}

func TestArchiveHoldsAllThatWasRemoved(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "archive")
	check(t, os.WriteFile(dir, nil, 0o600))
	log, c := leading(t, Options{Retention: Retention{MaxAge: time.Hour, ArchiveDir: dir}})
	if c.churn(5, time.Hour); oldest(t, log).Seq != 1 || c.keeper.Status().Failures == 0 {
		t.Fatal("frames were removed though the archive cannot be written")
	}

	check(t, os.Remove(dir))
	c.churn(3, time.Hour)
	files, err := filepath.Glob(filepath.Join(dir, "*.bundle"))
	check(t, err)
	var at eventlog.Position
	for _, file := range files {
		b, err := bundle.Open(file)
		if check(t, err); b.Start() != at {
			t.Fatalf("%s does not go on from event %d", file, at.Seq)
		}
		_, at, err = Check(t.Context(), b)
		check(t, err)
		wantDigests(t, b, c.digests, b.Start().Seq, at.Seq)
		check(t, b.Close())
	}
	if len(files) < 3 || at.Seq != oldest(t, log).Seq {
		t.Errorf("%d bundles end at event %d, and the log begins at %v", len(files), at.Seq, oldest(t, log))
	}
}

func TestWarnsBeforeTheLogIsFull(t *testing.T) {
	var said bytes.Buffer
	capacity := int64(1 << 30)
	_, c := leading(t, Options{Room: roomOf(&capacity)})
	c.keeper.logger = slog.New(slog.NewTextHandler(&said, nil))
	if c.churn(1, 0); said.Len() > 0 {
		t.Fatal(said.String())
	}
	capacity = c.keeper.Status().LogBytes * 5 / 4
	if c.upkeep(); strings.Count(said.String(), "running out of room") != 1 {
		t.Errorf("said: %s", &said)
	}
}

func TestRetentionNeedsNoCache(t *testing.T) {
	log, c := leading(t, Options{Retention: Retention{MaxAge: time.Hour}})
	path := string(c.keeper.file)
	c.keeper.discardCache(errors.Newf("file resize error: %s", syscall.ENOSPC.Error()))
	if left, err := filepath.Glob(path + "*"); err != nil || len(left) > 0 {
		t.Errorf("%v still take room: %v", left, err)
	}
	check(t, os.MkdirAll(filepath.Join(path+".new", "obstacle"), 0o700))

	c.churn(3, time.Hour)
	stuck := c.newPod("stuck")
	c.advance(stuck)
	c.advance(stuck)
	c.churn(5, time.Hour)
	if c.keeper.cache != nil || c.keeper.Status().Failures < 2 {
		t.Fatal("the cache was rebuilt, or the failures were not counted")
	}
	first := oldest(t, log)
	if first.Seq == 1 || first.Seq >= stuck.decision {
		t.Errorf("the log begins at event %d, and decision %d is open", first.Seq, stuck.decision)
	}
	wantDigests(t, log, c.digests, first.Seq, End)
}

// slowBlobs misses the first reads of a blob, as a replica that lags does.
type slowBlobs struct {
	eventlog.Store
	misses int
}

func (s *slowBlobs) Blob(ctx context.Context, name string) ([]byte, error) {
	if s.misses--; s.misses >= 0 {
		return nil, eventlog.ErrNoBlob
	}
	return s.Store.Blob(ctx, name)
}

func TestReadBackIsTriedAgain(t *testing.T) {
	log, c := leading(t, Options{})
	c.flush()
	_, err := takeSnapshot(t.Context(), &slowBlobs{log, 2}, c.out.Position(), c.state.Entries())
	check(t, err)
}

// damagedStart refuses to begin at or before a frame, as the embedded log does within a damaged file.
type damagedStart struct {
	*eventlog.Memory
	through uint64
}

func (d *damagedStart) Purge(ctx context.Context, first uint64) error {
	if first <= d.through {
		return eventlog.Damaged(0, "a file is damaged")
	}
	return d.Memory.Purge(ctx, first)
}

func TestRetentionGetsPastADamagedFile(t *testing.T) {
	log := &damagedStart{Memory: &eventlog.Memory{}}
	c := newCluster(t, log, 1)
	c.lead(log, Options{Dir: t.TempDir(), Retention: Retention{MaxAge: 8 * time.Hour}})
	c.begin()
	c.churn(4, time.Hour)
	log.through = c.out.Position().Frame
	c.churn(16, time.Hour)
	bounds, err := log.Bounds(t.Context())
	check(t, err)
	if bounds.First <= log.through {
		t.Errorf("the log still begins at frame %d, and the damaged file ends at frame %d", bounds.First, log.through)
	}
}

func TestAHoldPutsRetentionOffForALimitedTime(t *testing.T) {
	held := func(context.Context) (bool, error) { return true, nil }
	t.Run("ten minutes", func(t *testing.T) {
		log, c := leading(t, Options{Retention: Retention{MaxBytes: 50 << 10}, Held: held})
		c.churn(10, time.Second)
		if oldest(t, log).Seq != 1 {
			t.Fatal("history was removed under a reader")
		}
		c.churn(2, longestHold)
		if oldest(t, log).Seq == 1 {
			t.Error("the reader holds the log for ever")
		}
	})
	t.Run("or until the log is nearly full", func(t *testing.T) {
		const capacity = 400 << 10
		_, c := leading(t, Options{Room: roomOf(new(int64(capacity))), Held: held})
		c.churn(40, time.Second)
		status := c.keeper.Status()
		if used := status.LogBytes + status.SnapshotBytes; used > capacity/4*3 || used < capacity/2 || status.EarlyRemovals == 0 {
			t.Errorf("%+v", status)
		}
	})
}
