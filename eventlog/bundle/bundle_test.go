package bundle

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/internal/logtest"
)

// sample holds frames 3 to 6 and one blob.
func sample(t testing.TB) []byte {
	frames := logtest.Frames("a", eventlog.Position{}, 6, 20)[2:]
	var file bytes.Buffer
	w := NewWriter(&file, frames[0].Start())
	err := w.Blob("name", []byte("content"))
	for _, f := range frames {
		err = errors.CombineErrors(err, w.Frame(f))
	}
	if err := errors.CombineErrors(err, w.Finish()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(data []byte) (*Bundle, error) { return Read(bytes.NewReader(data), int64(len(data))) }

func TestGoldenBundle(t *testing.T) {
	const path = "testdata/v1.bundle"
	logtest.Golden(t, path, sample(t))
	b, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	logtest.WantEvents(t, b, b.Start(), 4)
	if data, err := b.Blob(t.Context(), "name"); err != nil || string(data) != "content" {
		t.Errorf("blob: %q, %v", data, err)
	}
	if _, err := b.Frame(t.Context(), 2); !errors.Is(err, eventlog.ErrPurged) {
		t.Errorf("a frame before the start: %v", err)
	}
	if err := b.Close(); err != nil {
		t.Error(err)
	}
}

func TestBadBundlesAreRefusedWithTheCause(t *testing.T) {
	sound := sample(t)
	refused := func(data []byte, causes ...string) {
		t.Helper()
		_, err := read(data)
		if err == nil || !slices.ContainsFunc(causes, func(cause string) bool { return strings.Contains(err.Error(), cause) }) {
			t.Errorf("got %v, want one of %q", err, causes)
		}
	}
	for i := 1; i < len(sound); i++ {
		refused(sound[:i], "cut short")
	}
	for i := len(magic) + 1; i < len(sound); i++ {
		flipped := slices.Clone(sound)
		flipped[i] ^= 1 << (i % 8)
		// A length that grew looks like a cut.
		refused(flipped, "corrupt", "cut short")
	}
	refused(append(slices.Clone(sound), 0), "follow the bundle's end")
	refused([]byte(magic+"\x02"), "bundle format version 2 is newer")
	refused([]byte("kind: Pod"), "not a Berth bundle")
	refused(nil, "not a Berth bundle")
}

func TestWriterRefusesAGap(t *testing.T) {
	frames := logtest.Frames("a", eventlog.Position{}, 2, 0)
	logtest.WantDamage(t, NewWriter(&bytes.Buffer{}, eventlog.Position{}).Frame(frames[1]), 1)
}

// FuzzBundle also gives its input sound checksums, as a series of records, to get past them.
func FuzzBundle(f *testing.F) {
	f.Add(sample(f))
	f.Add(append([]byte("Nname|Bcontent|F"), logtest.Frames("a", eventlog.Position{}, 1, 0)[0].Data...))
	f.Fuzz(func(t *testing.T, data []byte) {
		var file bytes.Buffer
		w := NewWriter(&file, eventlog.Position{})
		for record := range bytes.SplitSeq(data, []byte("|")) {
			if len(record) > 0 && w.record(record[0], record[1:]) == nil && record[0] == kindFrame {
				w.at.Frame++
			}
		}
		if err := w.Finish(); err != nil {
			t.Fatal(err)
		}
		for _, data := range [][]byte{data, file.Bytes()} {
			b, err := read(data)
			if err != nil {
				continue
			}
			events, err := logtest.Read(t, b, b.Start())
			if err == nil && len(b.frames) > 0 && b.start.Seq+uint64(len(events)) != b.end.Seq {
				t.Fatalf("%d events after %d, and the end is %d", len(events), b.start.Seq, b.end.Seq)
			}
		}
	})
}
