package wire_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/eventlog/wire"
)

// grown is a type that was released with mode and name, and has gained two fields since.
type grown struct {
	mode   uint8
	name   string
	first  string
	second uint64
}

func (g *grown) code(c *wire.Coder) {
	tail := wire.NewTail(g.first != "", g.second != 0)
	wire.EnumWithTail(c, &g.mode, 1, 3, &tail)
	wire.String(c, &g.name)
	if tail.Next(c) {
		wire.String(c, &g.first)
	}
	if tail.Next(c) {
		wire.Uint(c, &g.second)
	}
}

func TestTailHoldsTheAddedFieldsUpToTheLastThatIsSet(t *testing.T) {
	for value, want := range map[grown][]byte{
		{mode: 2, name: "n"}:                        {2, 1, 'n'},
		{mode: 2, name: "n", first: "f"}:            {66, 1, 'n', 1, 1, 'f'},
		{mode: 2, name: "n", second: 7}:             {66, 1, 'n', 2, 0, 7},
		{mode: 3, name: "n", first: "f", second: 7}: {67, 1, 'n', 2, 1, 'f', 7},
	} {
		writer := wire.Writer(nil)
		value.code(writer)
		if !bytes.Equal(writer.Buffer(), want) {
			t.Errorf("%+v is written as %v, want %v", value, writer.Buffer(), want)
		}
		var read grown
		reader := wire.Reader(want)
		read.code(reader)
		if err := reader.Finish(); err != nil || read != value {
			t.Errorf("%v is read as %+v, %v", want, read, err)
		}
	}
}

func TestMalformedTailIsRefused(t *testing.T) {
	for want, data := range map[string][]byte{
		"a tail has 0 fields": {66, 0, 0},
		"a tail has 3 fields": {66, 0, 3, 0, 0, 0},
		"4 is not a known":    {68, 0, 1, 0},
		"cut short":           {66, 0},
	} {
		reader := wire.Reader(data)
		new(grown).code(reader)
		if err := reader.Finish(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, want %q", data, err, want)
		}
	}
}
