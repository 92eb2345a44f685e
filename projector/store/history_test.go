package store

import (
	"bytes"
	"slices"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/projector"
)

// digestsByFolding returns the digest after each of some events, from the frames alone.
func digestsByFolding(t *testing.T, log eventlog.Log, keep func(uint64) bool) map[uint64]string {
	state, digests := projector.New(), map[uint64]string{}
	for e, err := range eventlog.Events(t.Context(), log, eventlog.Position{}) {
		check(t, err)
		if check(t, state.Apply(e)); keep(e.Seq) {
			digests[e.Seq] = state.Digest()
		}
	}
	return digests
}

func wantDigests(t *testing.T, log eventlog.Log, digests map[uint64]string, first, last uint64) {
	t.Helper()
	checked := 0
	for seq, want := range digests {
		if seq < first || seq > last {
			continue
		}
		state, err := StateAt(t.Context(), log, seq)
		if check(t, err); state.Digest() != want {
			t.Fatalf("the state after event %d differs", seq)
		}
		checked++
	}
	if checked == 0 {
		t.Fatal("no digest was in range")
	}
}

func TestRestoringAtRandomPositions(t *testing.T) {
	for seed := range uint64(3) {
		log, c := recorded(t, seed)
		catalog, err := readCatalog(t.Context(), log)
		if check(t, err); len(catalog.snapshots) < 6 {
			t.Fatalf("only %d snapshots", len(catalog.snapshots))
		}
		wantDigests(t, log, digestsByFolding(t, log, func(seq uint64) bool {
			return c.random.IntN(40) == 0 || slices.ContainsFunc(catalog.snapshots, func(id snapshotID) bool { return id.seq+1-seq <= 2 })
		}), 1, End)
		if _, err := StateAt(t.Context(), log, c.state.Seq()+1); err == nil {
			t.Error("there is a state after the end")
		}
	}
}

func corrupt(t *testing.T, log eventlog.Store, name string) {
	data, err := log.Blob(t.Context(), name)
	check(t, err)
	data[len(data)/2] ^= 1
	check(t, log.PutBlob(t.Context(), name, data))
}

func TestBadSnapshotIsPassedOver(t *testing.T) {
	log, c := recorded(t, 1)
	catalog, err := readCatalog(t.Context(), log)
	check(t, err)
	newest := catalog.newest()
	checkpoint, err := catalog.checkpointOf(t.Context(), newest)
	check(t, err)
	check(t, CheckSnapshot(t.Context(), log, checkpoint))
	wantDamage(t, CheckSnapshot(t.Context(), log, &eventlog.Checkpoint{Snapshot: checkpoint.Snapshot, At: checkpoint.At, Digest: "other"}))

	corrupt(t, log, newest.String()+stateBlob)
	wantDamage(t, CheckSnapshot(t.Context(), log, checkpoint))
	wantDigests(t, log, c.digests, newest.seq, End)

	foreign, err := newSnapshot(eventlog.Position{Frame: newest.frame, Seq: newest.seq}, c.state.Entries())
	check(t, err)
	check(t, log.PutBlob(t.Context(), newest.String()+stateBlob, foreign.encode()))
	wantDigests(t, log, c.digests, newest.seq, End)

	// With no frames to fall back on, it is damage.
	check(t, log.Purge(t.Context(), newest.frame+1))
	_, err = StateAt(t.Context(), log, End)
	wantDamage(t, err)
	check(t, log.DeleteBlob(t.Context(), newest.String()+stateBlob))
	_, err = RangeOf(t.Context(), log)
	wantDamage(t, err)
}

func exported(t *testing.T, log eventlog.Log, first, last uint64) *bundle.Bundle {
	var file bytes.Buffer
	_, _, err := Export(t.Context(), log, &file, first, last)
	check(t, err)
	b, err := bundle.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
	check(t, err)
	return b
}

func TestExportedRangeStandsAlone(t *testing.T) {
	log, c := recorded(t, 2)
	for _, between := range [][2]uint64{{0, End}, {1, 100}, {700, 1500}, {1900, End}} {
		first, last := between[0], min(between[1], c.state.Seq())
		b := exported(t, log, first, between[1])
		r, err := RangeOf(t.Context(), b)
		if check(t, err); r.Oldest.Seq > max(first, 1) || r.Oldest.Seq+100 < first || r.Newest.Seq < last || r.Newest.Seq > last+100 {
			t.Errorf("a bundle of %v holds %v", between, r)
		}
		wantDigests(t, b, c.digests, r.Oldest.Seq, r.Newest.Seq)
		_, _, err = Check(t.Context(), b)
		check(t, err)
		if _, err := StateAt(t.Context(), b, 1); first > 1 && !errors.Is(err, eventlog.ErrPurged) {
			t.Errorf("a state before the bundle: %v", err)
		}
	}
}
