package store

import (
	"bytes"
	"compress/gzip"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/projector"
)

// The golden bundle starts from a snapshot and holds another, with its index and filter.
// The golden cache is the state at its end. They are of format 1, and are never written again.
const (
	goldenBundle = "testdata/snapshots-v1.bundle"
	goldenCache  = "testdata/state-v1.db.gz"
	goldenDigest = "testdata/digest"
)

func TestGoldenFiles(t *testing.T) {
	digest, err := os.ReadFile(goldenDigest)
	check(t, err)
	wantDigest := func(what string, state *projector.State) {
		if state.Digest()+"\n" != string(digest) {
			t.Errorf("%s gives the digest %s", what, state.Digest())
		}
	}
	b, err := bundle.Open(goldenBundle)
	check(t, err)
	defer func() { check(t, b.Close()) }()
	state, at, err := Oldest(t.Context(), b)
	check(t, err)
	for e, err := range eventlog.Events(t.Context(), b, at) {
		check(t, err)
		check(t, state.Apply(e))
		if checkpoint, ok := e.Body.(*eventlog.Checkpoint); ok {
			check(t, CheckSnapshot(t.Context(), b, checkpoint))
		}
	}
	wantDigest("the first snapshot", state)
	state, err = StateAt(t.Context(), b, End)
	check(t, err)
	wantDigest("the last snapshot", state)
	checkGoldenIndex(t, b)
	wantDigest("the cache", loadGoldenCache(t))
}

func checkGoldenIndex(t *testing.T, log eventlog.Log) {
	c, err := readCatalog(t.Context(), log)
	check(t, err)
	data, err := log.Blob(t.Context(), c.newest().String()+indexBlob)
	check(t, err)
	stored, err := decodeIndex(data)
	check(t, err)
	scanned, err := scanPods(t.Context(), log, stored.after, c.newest().frame)
	check(t, err)
	if len(stored.pods) == 0 || !slices.EqualFunc(stored.pods, scanned.pods, func(a, b Pod) bool {
		return a.Ref == b.Ref && a.Owner == b.Owner && a.First == b.First && a.Last == b.Last && slices.Equal(a.Frames, b.Frames)
	}) {
		t.Error("the index is not that of its frames")
	}
	if data, err = log.Blob(t.Context(), c.newest().String()+filterBlob); err != nil || !bytes.Equal(data, scanned.filter().encode()) {
		t.Errorf("the filter is not that of its frames: %v", err)
	}
}

func loadGoldenCache(t *testing.T) *projector.State {
	packed, err := os.ReadFile(goldenCache)
	check(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	data, err := io.ReadAll(r)
	check(t, err)
	file := cacheFileIn(t.TempDir())
	check(t, os.WriteFile(string(file), data, 0o600))
	cache, state, err := file.load()
	check(t, err)
	cache.close()
	return state
}

func TestNewerSnapshotIsRefusedByName(t *testing.T) {
	log, _ := recorded(t, 1)
	c, err := readCatalog(t.Context(), log)
	check(t, err)
	newer := snapshotFormat
	newer.version++
	check(t, log.PutBlob(t.Context(), c.newest().String()+stateBlob, newer.wrap([]byte("?"))))
	if _, err := StateAt(t.Context(), log, End); err == nil || !strings.Contains(err.Error(), "snapshot format version 3 is newer") {
		t.Error(err)
	}
}

func small(t testing.TB) (*eventlog.Memory, *cluster) {
	log := &eventlog.Memory{}
	c := newCluster(t, log, 1)
	c.begin()
	c.run(20, 5)
	return log, c
}

// FuzzSnapshot takes its input as a snapshot's content and as its entries, each behind a sound checksum.
func FuzzSnapshot(f *testing.F) {
	_, c := small(f)
	s, err := newSnapshot(c.out.Position(), c.state.Entries())
	check(f, err)
	data := s.encode()
	f.Add(data[len(snapshotFormat.magic)+1 : len(data)-crc32.Size])
	check(f, unpack(s.packed, maxUnpacked, func(in io.Reader) error {
		raw, err := io.ReadAll(in)
		f.Add(raw)
		return err
	}))
	f.Fuzz(func(t *testing.T, data []byte) {
		packed, err := pack(func(out io.Writer) { _, _ = out.Write(data) })
		check(t, err)
		entries := snapshot{at: s.at, digest: s.digest, size: uint64(len(data)), packed: packed}
		for _, data := range [][]byte{snapshotFormat.wrap(data), entries.encode()} {
			decoded, err := decodeSnapshot(data)
			if err != nil {
				continue
			}
			if state, err := decoded.restore(); err == nil && state.Digest() != decoded.digest {
				t.Fatal("a snapshot restored to another digest than its own")
			}
		}
	})
}

func FuzzIndex(f *testing.F) {
	log, c := small(f)
	x, err := scanPods(f.Context(), log, 0, c.out.Position().Frame)
	check(f, err)
	data, err := x.encode()
	check(f, err)
	f.Add(data[len(indexFormat.magic)+1 : len(data)-crc32.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		if filter, err := decodeFilter(filterFormat.wrap(data)); err == nil {
			filter.mayHold("name")
		}
		x, err := decodeIndex(indexFormat.wrap(data))
		if err != nil {
			return
		}
		filter := x.filter()
		for _, pod := range x.pods {
			if !filter.mayHold(pod.Name) {
				t.Fatalf("the filter rules out %q", pod.Name)
			}
		}
	})
}
