package screen

import (
	"strings"
	"unicode/utf8"

	"github.com/berth-scheduler/berth/eventlog/text"
)

const (
	gutter = "  "
	// narrowest is the least room in which wrapping the last column still helps.
	narrowest = 30
)

// Table lines cells up in columns. On a terminal the last column wraps within itself.
// It does not use text/tabwriter, which can neither wrap a column nor right-align only some of them.
type Table struct {
	// Indent is put before every row.
	Indent string

	rows  []row
	right map[int]bool
}

type row struct {
	style Style
	cells []string
}

// NewTable returns a table with these column titles, or with no title row.
func NewTable(titles ...string) *Table {
	t := &Table{right: map[int]bool{}}
	if len(titles) > 0 {
		t.Row(Faint, titles...)
	}
	return t
}

// AlignRight marks columns of numbers, counting from 0.
func (t *Table) AlignRight(columns ...int) *Table {
	for _, column := range columns {
		t.right[column] = true
	}
	return t
}

// Row adds a row.
func (t *Table) Row(style Style, cells ...string) {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = text.Safe(cell)
	}
	t.rows = append(t.rows, row{style: style, cells: safe})
}

// Table writes a table.
func (p *Page) Table(t *Table) {
	widths := t.widths()
	for _, r := range t.rows {
		line := t.Indent
		for i, cell := range r.cells {
			padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell))
			switch {
			case t.right[i]:
				line += padding + cell + gutter
			case i < len(widths)-1:
				line += cell + padding + gutter
			default:
				line = p.hang(r.style, line, cell)
			}
		}
		p.line(r.style, strings.TrimRight(line, " "))
	}
}

// Holds reports whether the page is wide enough for a table, with its last column wrapped.
func (p *Page) Holds(t *Table) bool {
	widths := t.widths()
	needed := len(t.Indent) + min(widths[len(widths)-1], narrowest)
	for _, width := range widths[:len(widths)-1] {
		needed += width + len(gutter)
	}
	return p.width == 0 || needed <= p.width
}

// hang writes all but the last line of a cell that begins after prefix, and returns that line.
func (p *Page) hang(style Style, prefix, cell string) string {
	used := utf8.RuneCountInString(prefix)
	if p.width-used < narrowest {
		return prefix + cell
	}
	lines := wrap(cell, p.width-used)
	for _, line := range lines[:len(lines)-1] {
		p.line(style, prefix+line)
		prefix = strings.Repeat(" ", used)
	}
	return prefix + lines[len(lines)-1]
}

func (t *Table) widths() (widths []int) {
	for _, r := range t.rows {
		for i, cell := range r.cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	return widths
}
