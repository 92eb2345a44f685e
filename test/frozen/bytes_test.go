package frozen

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

// The frames themselves are not compared: a new frame has a newer format version, and the compressor may change.
func TestEveryEventEncodesToTheSameBytes(t *testing.T) {
	eachRecording(t, func(t *testing.T, r *recording) {
		for i, event := range r.events(t) {
			coder := wire.Writer(nil)
			eventlog.CodeBody(coder, &event.Body)
			sum := sha256.Sum256(coder.Buffer())
			if !strings.HasPrefix(hex.EncodeToString(sum[:]), r.answers.Events[i].Bytes) {
				t.Fatalf("event %d (%s) now encodes to other bytes: %+v", event.Seq, event.Body.Type(), event.Body)
			}
		}
	})
}

// The digest covers the entries' bytes, so a state with the recorded digest has the very entries that the release wrote.
func TestEveryStateEntryEncodesToTheSameBytes(t *testing.T) {
	eachRecording(t, func(t *testing.T, r *recording) {
		t.Parallel()
		state, _, err := store.Oldest(t.Context(), r.log)
		must(t, err)
		for i, event := range r.events(t) {
			must(t, state.Apply(event))
			restored, err := projector.Restore(state.Entries())
			must(t, err)
			if !strings.HasPrefix(restored.Digest(), r.answers.Events[i].State) {
				t.Fatalf("the entries after event %d (%s) decode and encode to other bytes", event.Seq, event.Body.Type())
			}
		}
	})
}

func TestEverySnapshotEncodesToTheSameBytes(t *testing.T) {
	checked := 0
	eachRecording(t, func(t *testing.T, r *recording) {
		for _, event := range r.events(t) {
			checkpoint, isCheckpoint := event.Body.(*eventlog.Checkpoint)
			if !isCheckpoint {
				continue
			}
			state, at, err := store.Nearest(t.Context(), r.log, checkpoint.At)
			must(t, err)
			if at.Seq != checkpoint.At {
				t.Fatalf("the snapshot %s was passed over for the state after event %d", checkpoint.Snapshot, at.Seq)
			}
			if state.Digest() != checkpoint.Digest {
				t.Errorf("the snapshot %s decodes and encodes to other bytes", checkpoint.Snapshot)
			}
			checked++
		}
	})
	if checked == 0 {
		t.Error("the corpus has no snapshot")
	}
}

func TestTheStateCacheEncodesToTheSameBytes(t *testing.T) {
	stored := readCache(t, filepath.Join(openRecording(t, killedName).from, "state.db"))
	state, err := projector.Restore(slices.Values(stored))
	must(t, err)
	if state.Digest() != projector.DigestOf(slices.Values(stored)) {
		t.Error("the entries of state.db decode and encode to other bytes")
	}
	if state.OpenCount() == 0 {
		t.Error("state.db holds no open decision")
	}
}

// readCache reads the entries of a state.db as docs/reference/formats.md describes them: each value follows a checksum.
func readCache(t *testing.T, path string) []projector.Entry {
	t.Helper()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true})
	must(t, err)
	defer db.Close()
	var entries []projector.Entry
	must(t, db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("entries")).ForEach(func(key, value []byte) error {
			entries = append(entries, projector.Entry{Key: bytes.Clone(key), Value: bytes.Clone(value[crc32.Size:])})
			return nil
		})
	}))
	return entries
}
