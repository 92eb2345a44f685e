package wire

import (
	"math"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type sample struct {
	Count  uint32
	Offset int64
	On     bool
	When   time.Time
	Names  []string
}

func (s *sample) code(c *Coder) {
	Uint(c, &s.Count)
	Int(c, &s.Offset)
	Bool(c, &s.On)
	Time(c, &s.When)
	List(c, &s.Names, String)
}

func TestWhatIsWrittenIsReadAndNoPrefixOfItIs(t *testing.T) {
	generator := rapid.Custom(func(t *rapid.T) sample {
		return sample{
			rapid.Uint32().Draw(t, "count"), rapid.Int64().Draw(t, "offset"), rapid.Bool().Draw(t, "on"),
			time.UnixMicro(rapid.Int64Range(-1<<55, 1<<55).Draw(t, "when")).UTC(), rapid.SliceOfN(rapid.String(), 1, 4).Draw(t, "names"),
		}
	})
	for seed := range 200 {
		want, w := generator.Example(seed), Writer(nil)
		want.code(w)
		var got sample
		r := Reader(w.Buffer())
		if got.code(r); r.Finish() != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: read %+v (%v), want %+v", seed, got, r.Finish(), want)
		}
		for n := range len(w.Buffer()) {
			r := Reader(w.Buffer()[:n])
			if got.code(r); r.Finish() == nil {
				t.Fatalf("seed %d: the first %d bytes read without an error", seed, n)
			}
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	huge, w := uint64(math.MaxUint64), Writer(nil)
	Uint(w, &huge)
	for name, read := range map[string]func(*Coder){
		"a number too large for its field": func(c *Coder) { Uint(c, new(uint32)) },
		"a length beyond the end":          func(c *Coder) { Bytes(c, new([]byte)) },
		"a count beyond the end":           func(c *Coder) { List(c, new([]string), String) },
		"bytes that nothing reads":         func(*Coder) {},
	} {
		r := Reader(w.Buffer())
		if read(r); r.Finish() == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
