package screen

import (
	"io"
	"strings"
	"unicode/utf8"
)

// Draft takes output in a terminal's place, to learn whether that would fit on its screen.
type Draft struct {
	strings.Builder
	columns, rows int
}

// NewDraft returns an empty Draft for w, or nil if w is no terminal.
func NewDraft(w io.Writer) *Draft {
	columns, rows := terminalSize(w)
	if columns == 0 {
		return nil
	}
	return &Draft{columns: columns, rows: rows}
}

// Rows returns the height of the terminal.
func (d *Draft) Rows() int { return d.rows }

// Fits reports whether what was written leaves a row for the prompt. The terminal breaks a line that is too long.
func (d *Draft) Fits() bool {
	used := 0
	for line := range strings.Lines(d.String()) {
		width := utf8.RuneCountInString(strings.TrimSuffix(line, "\n"))
		used += max(1, (width+d.columns-1)/d.columns)
	}
	return used < d.rows
}
