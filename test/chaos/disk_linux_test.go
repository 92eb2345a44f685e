package chaos

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sys/unix"

	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// smallDisk mounts a file system of 32 MiB.
func smallDisk(t *testing.T) string {
	disk, err := os.MkdirTemp("", "berth-disk-")
	must(t, err)
	t.Cleanup(func() { must(t, os.Remove(disk)) })
	err = unix.Mount("tmpfs", disk, "tmpfs", 0, "size=32m")
	if errors.IsAny(err, unix.EPERM, unix.EACCES) {
		t.Skip("this user may not mount a tmpfs; TestFilesThatCannotGrow covers failing writes")
	}
	must(t, err)
	t.Cleanup(func() { must(t, unix.Unmount(disk, 0)) })
	return disk
}

// fillDisk keeps a disk full until free is called. Room that Berth makes, by deleting its cache, is taken at once.
func fillDisk(t *testing.T, disk string) (free func()) {
	ballast, err := os.CreateTemp(disk, "ballast")
	must(t, err)
	filling := make([]byte, 32<<20)
	if _, err := ballast.Write(filling); !errors.Is(err, unix.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var filler sync.WaitGroup
	filler.Go(func() {
		ticker := time.NewTicker(time.Millisecond)
		defer ticker.Stop()
		for ctx.Err() == nil {
			<-ticker.C
			_, _ = ballast.Write(filling)
		}
	})
	free = sync.OnceFunc(func() {
		cancel()
		filler.Wait()
		must(t, errors.Join(ballast.Close(), os.Remove(ballast.Name())))
	})
	t.Cleanup(free)
	return free
}

func TestAFullDisk(t *testing.T) {
	disk := smallDisk(t)
	outlast(t, filepath.Join(disk, "data"), func(*cluster.Berth) (free func()) { return fillDisk(t, disk) })
}

// The log's limit is set by the room at the start, and must not stay that low.
func TestAStartOnANearlyFullDisk(t *testing.T) {
	disk := smallDisk(t)
	ballast := filepath.Join(disk, "ballast")
	must(t, os.WriteFile(ballast, make([]byte, 31<<20), 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
	defer cancel()
	w, err := openStorageWriter(ctx, filepath.Join(disk, "data"), slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { must(t, w.close()) })
	w.keeper.SetLeading(false) // so that retention makes no room
	must(t, os.Remove(ballast))
	for range 30 {
		must(t, w.writeFrame(ctx))
	}
}

// The storage writes snapshots, applies retention and commits to bbolt all the time, so the disk fills in the middle of each.
func TestAFullDiskUnderTheStorage(t *testing.T) {
	disk := smallDisk(t)
	dir := filepath.Join(disk, "data")
	w, err := openStorageWriter(t.Context(), dir, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})))
	must(t, err)
	t.Cleanup(func() { must(t, w.close()) })
	reader, err := stream.ReadDir(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { must(t, reader.Close()) })

	writing, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for writing.Err() == nil {
			if err := w.writeFrame(writing); err != nil && writing.Err() == nil {
				t.Error(err)
				return
			}
		}
	})
	t.Cleanup(writer.Wait)
	await := func(what string, holds func() bool) {
		t.Helper()
		must(t, cluster.Poll(t.Context(), func() error {
			if !holds() {
				return errors.Newf("waited in vain for %s; the log says: %v", what, w.log.Ready())
			}
			return nil
		}))
	}
	for range rounds(1, 20) {
		free := fillDisk(t, disk)
		await("the log to fail", func() bool { return w.log.Ready() != nil })
		free()
		full, err := reader.Bounds(t.Context())
		must(t, err)
		await("retention to pass the place where the disk was full", func() bool {
			bounds, err := reader.Bounds(t.Context())
			return err == nil && bounds.First > full.Last && bounds.Head.Frame > full.Last && reader.Running()
		})
		await("bbolt to be written again", func() bool {
			_, err := os.Stat(filepath.Join(dir, "state.db"))
			return err == nil
		})
		must(t, w.log.Health())
	}
	stop()
	writer.Wait()
	w.keeper.Close()
	_, end, err := store.Check(t.Context(), reader)
	must(t, err)
	if end.Frame < w.acknowledged.Frame {
		t.Errorf("frame %d was acknowledged, and the log ends at frame %d", w.acknowledged.Frame, end.Frame)
	}
}

// A limit on the size of files needs no privilege. Like a full disk, it lets a part of the last write through.
func TestFilesThatCannotGrow(t *testing.T) {
	outlast(t, "", func(b *cluster.Berth) (free func()) {
		block, err := os.Stat(lastBlock(t, b))
		must(t, err)
		var usual unix.Rlimit
		must(t, unix.Prlimit(b.PID(), unix.RLIMIT_FSIZE, nil, &usual))
		must(t, unix.Prlimit(b.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(block.Size()) + 5000, Max: usual.Max}, nil))
		return func() {
			if b.Running() {
				must(t, unix.Prlimit(b.PID(), unix.RLIMIT_FSIZE, &usual, nil))
			}
		}
	})
}

// outlast has Berth run out of room. Once there is room again the same process must go on, with no help.
func outlast(t *testing.T, dir string, fill func(*cluster.Berth) (free func())) {
	c := cluster.New(t)
	l, b := startLoad(t, c), c.StartBerth(cluster.BerthOptions{DataDir: dir})
	for range rounds(1, 5) {
		l.lap()
		free := fill(b)
		c.Eventually(func() error {
			if _, err := get(t, b, "/readyz"); err == nil {
				return errors.New("berth cannot write its log, and says that it is ready")
			}
			return nil
		})
		_, err := get(t, b, "/livez")
		free()
		must(t, errors.Wrap(err, "berth asks for a restart"))
		l.lap()
		b.WaitReady()
		wantSocket(t, b)
	}
	l.audit(b.Log)
}

func wantSocket(t *testing.T, b *cluster.Berth) {
	t.Helper()
	log, err := stream.ReadDir(t.Context(), b.DataDir)
	must(t, err)
	defer log.Close()
	if !log.Running() {
		t.Error("the socket does not answer")
	}
}

func TestAStartOnAFullDisk(t *testing.T) {
	disk := smallDisk(t)
	c := cluster.New(t)
	l := startLoad(t, c)
	b := c.StartBerth(cluster.BerthOptions{DataDir: filepath.Join(disk, "data")})
	l.lap()
	b.Kill()
	// Without the cache, Berth has nothing to delete that would make room.
	must(t, os.Remove(cacheOf(b)))
	free := fillDisk(t, disk)
	b.Start()
	if _, err := get(t, b, "/readyz"); err == nil {
		t.Error("berth cannot write its log, and says that it is ready")
	}
	free()
	l.lap()
	b.WaitReady()
	wantSocket(t, b)
	c.Eventually(func() error {
		_, err := os.Stat(cacheOf(b))
		return errors.WithStack(err)
	})
	l.audit(b.Log)
}
