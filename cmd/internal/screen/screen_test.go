package screen

import (
	"strings"
	"testing"
	"time"
)

func draw(t *testing.T, width int, colour bool) string {
	t.Helper()
	var out strings.Builder
	p := New(&out)
	if width > 0 {
		p.width, p.colour = width, colour
	}
	p.Heading("Nodes")
	table := NewTable("NODE", "SCORE", "WHY").AlignRight(1)
	table.Row(Good, "né\x1b[2J", "7", "one two three four five six seven eight nine")
	table.Row(Plain, "b", "1000")
	p.Table(table)
	if err := p.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAPipeGetsEscapedTextAndNothingElse(t *testing.T) {
	want := `Nodes
NODE       SCORE  WHY
né\x1b[2J      7  one two three four five six seven eight nine
b           1000
`
	if got := draw(t, 0, false); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestATerminalWrapsTheLastColumnAndGetsColour(t *testing.T) {
	if got := draw(t, 50, false); !strings.Contains(got, "five six\n                  seven eight nine\n") || strings.Contains(got, "\x1b") {
		t.Errorf("got\n%s", got)
	}
	if got := draw(t, 100, true); !strings.Contains(got, "\x1b[32mné\\x1b[2J ") {
		t.Errorf("got %q", got)
	}
}

func TestProgressDrawsOnlyOnATerminal(t *testing.T) {
	var out strings.Builder
	p := NewProgress(&out, "verifying")
	p.next = time.Time{}
	p.Set(1, 2)
	p.Done()
	if out.Len() > 0 {
		t.Fatalf("a pipe got %q", out.String())
	}
	p.isTerminal = true
	p.Set(1, 2)
	p.Done()
	if !strings.HasSuffix(out.String(), "]  50%"+eraseLine) {
		t.Errorf("got %q", out.String())
	}
}

func TestADraftCountsTheRowsThatATerminalWouldUse(t *testing.T) {
	for rows, fits := range map[int]bool{4: false, 5: true} {
		draft := &Draft{columns: 40, rows: rows}
		p := New(draft)
		p.Commands([]CommandRow{{Text: "the command follows the last row of a text that wraps", Command: "berth log"}})
		p.Linef(Bold, "%s", strings.Repeat("x", 41))
		if err := p.Flush(); err != nil {
			t.Fatal(err)
		}
		if draft.Fits() != fits || !strings.Contains(draft.String(), "that wraps  berth log\n") {
			t.Errorf("on %d rows, fits is %t for\n%s", rows, draft.Fits(), draft.String())
		}
	}
}

func TestAPageHoldsATableIfItsLastColumnCanWrap(t *testing.T) {
	table := NewTable(strings.Repeat("a", 20), strings.Repeat("b ", 40))
	for width, want := range map[int]bool{0: true, 51: false, 52: true} {
		if got := (&Page{width: width}).Holds(table); got != want {
			t.Errorf("at the width %d, Holds is %t", width, got)
		}
	}
}
