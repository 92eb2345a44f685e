package store

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/eventlog/stream"
)

// alter flips a bit of a frame in the embedded server's oldest file, and returns the frame's bytes as they then are.
func alter(t *testing.T, dir string, f eventlog.Frame) []byte {
	path := filepath.Join(dir, "log/jetstream/$G/streams", stream.DefaultName, "msgs/1.blk")
	data, err := os.ReadFile(path)
	check(t, err)
	start := bytes.Index(data, f.Data)
	if start < 0 {
		t.Fatalf("%s does not hold the frame", path)
	}
	altered := data[start:][:len(f.Data)]
	altered[len(altered)/2] ^= 1
	check(t, os.WriteFile(path, data, 0o600))
	return altered
}

// archived returns the frames that the archive's files of one type hold. Each bundle must stand alone.
func archived(t *testing.T, dir, extension string) map[uint64]bool {
	paths, err := filepath.Glob(filepath.Join(dir, "*"+extension))
	check(t, err)
	frames := map[uint64]bool{}
	for _, path := range paths {
		b, err := bundle.Open(path)
		check(t, err)
		for chunk, err := range eventlog.NewCursor(b.Start()).Read(t.Context(), b) {
			check(t, err)
			frames[chunk.Frame.Index] = true
		}
		if extension == ".bundle" {
			_, _, err = Check(t.Context(), b)
			check(t, err)
		}
		check(t, b.Close())
	}
	return frames
}

func wantKept(t *testing.T, dir string, damaged []byte) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.damaged"))
	if err != nil || len(paths) != 1 {
		t.Fatalf("the damaged bytes are in %v: %v", paths, err)
	}
	kept, err := os.ReadFile(paths[0])
	if err != nil || !bytes.Contains(kept, damaged) {
		t.Errorf("%s lacks the damaged bytes: %v", paths[0], err)
	}
}

func TestRetentionGetsPastADamagedFrame(t *testing.T) {
	for _, place := range []string{"the first frame", "between two snapshots", "a snapshot's own frame", "after the newest snapshot"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			archive := t.TempDir()
			log, err := stream.Open(t.Context(), stream.Options{Dir: dir, Logger: quiet})
			check(t, err)
			t.Cleanup(func() { check(t, log.Close()) })
			c := newCluster(t, log, 1)
			c.lead(log, Options{Dir: dir, SnapshotEvery: 100, Retention: Retention{MaxAge: time.Hour, ArchiveDir: archive}})
			var said bytes.Buffer
			c.keeper.logger = slog.New(slog.NewTextHandler(&said, nil))
			c.begin()
			c.flush()

			lost := uint64(1)
			var snapshotAfter uint64
			if place != "the first frame" {
				c.churn(1, 0)
				lost = c.out.Position().Frame + 2
			}
			if place == "between two snapshots" {
				c.churn(1, 0)
				snapshotAfter = c.keeper.upkeep.catalog.newest().frame
			}
			if place == "a snapshot's own frame" {
				snapshotAfter = c.keeper.upkeep.catalog.newest().frame
				lost = snapshotAfter
			}
			c.run(50, 10)
			frame, err := log.Frame(t.Context(), lost)
			check(t, err)
			c.flood("tenant", "operator", 22, 400_000) // This fills the server's first file.
			damaged := alter(t, dir, frame)
			c.churn(4, time.Hour)

			bounds, err := log.Bounds(t.Context())
			check(t, err)
			if bounds.First <= lost {
				t.Fatalf("the log still begins at frame %d:\n%s", bounds.First, &said)
			}
			wantDigests(t, log, c.digests, oldest(t, log).Seq, End)
			wantKept(t, archive, damaged)
			if !strings.Contains(said.String(), "the archive lacks") {
				t.Errorf("said: %s", &said)
			}
			bundles := archived(t, archive, ".bundle")
			fragments := archived(t, archive, ".fragment")
			for index := uint64(1); index < bounds.First; index++ {
				hasState := index < lost || snapshotAfter > 0 && index > snapshotAfter
				if index != lost && !bundles[index] && (hasState || !fragments[index]) {
					t.Errorf("frame %d is not in the archive as it should be", index)
				}
			}
		})
	}
}

func TestTheArchiveGetsPastADamagedFirstSnapshot(t *testing.T) {
	archive := t.TempDir()
	log, c := leading(t, Options{Retention: Retention{MaxAge: time.Hour, ArchiveDir: archive}})
	c.churn(4, time.Hour)
	first := c.keeper.upkeep.catalog.snapshots[0]
	corrupt(t, log, first.String()+stateBlob)
	damaged, err := log.Blob(t.Context(), first.String()+stateBlob)
	check(t, err)

	c.churn(2, time.Hour)
	if oldest(t, log).Seq <= first.seq || !archived(t, archive, ".fragment")[first.frame+1] {
		t.Errorf("the log begins at %v, or the frames after the damaged snapshot are not in the archive", oldest(t, log))
	}
	wantKept(t, archive, damaged)
}
