package screen

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/errors"
	"golang.org/x/term"

	"github.com/berth-scheduler/berth/eventlog/text"
)

// Style is how a line or a row stands out on a terminal. It never carries meaning alone.
type Style string

// The styles.
const (
	Plain Style = ""
	Bold  Style = "1"
	Faint Style = "2"
	Bad   Style = "31"
	Good  Style = "32"
	Warn  Style = "33"
)

// Page buffers output until Flush, which also reports the first failure to write.
type Page struct {
	out    *bufio.Writer
	colour bool
	width  int // 0: never wrap
	filled bool
}

// New returns a Page that writes to w.
func New(w io.Writer) *Page {
	width := terminalWidth(w)
	_, isDraft := w.(*Draft)
	return &Page{out: bufio.NewWriter(w), width: width, colour: width > 0 && !isDraft && os.Getenv("NO_COLOR") == ""}
}

// terminalWidth is 0 for anything but a terminal that understands escape codes, or a Draft for one.
func terminalWidth(w io.Writer) int {
	draft, ok := w.(*Draft)
	if ok {
		return draft.columns
	}
	columns, _ := terminalSize(w)
	return columns
}

func terminalSize(w io.Writer) (columns, rows int) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(file.Fd())) {
		return 0, 0
	}
	if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
		return columns, cmp.Or(rows, 24)
	}
	return 80, 24
}

// Linef writes one line.
func (p *Page) Linef(style Style, format string, args ...any) {
	p.line(style, text.Safe(fmt.Sprintf(format, args...)))
}

// Paragraph writes prose. It is one line in a pipe, so that grep finds it whole.
func (p *Page) Paragraph(style Style, prose string) {
	for _, line := range wrap(text.Safe(prose), p.width) {
		p.line(style, line)
	}
}

// Gap writes an empty line, except at the top or after another.
func (p *Page) Gap() {
	if p.filled {
		p.line(Plain, "")
	}
}

// Heading begins a section.
func (p *Page) Heading(title string) {
	p.Gap()
	p.Paragraph(Bold, title)
}

// Flush writes out what is buffered.
func (p *Page) Flush() error { return errors.WithStack(p.out.Flush()) }

func (p *Page) line(style Style, safe string) {
	p.filled = safe != ""
	_, _ = p.out.WriteString(p.styled(style, safe) + "\n") // the writer keeps its error for Flush
}

func (p *Page) styled(style Style, safe string) string {
	if safe == "" || !p.colour || style == Plain {
		return safe
	}
	return "\x1b[" + string(style) + "m" + safe + "\x1b[0m"
}

// wrap breaks at spaces only, so a name can always be copied whole.
func wrap(s string, width int) []string {
	if width <= 0 || utf8.RuneCountInString(s) <= width {
		return []string{s}
	}
	var lines []string
	for word := range strings.SplitSeq(s, " ") {
		last := len(lines) - 1
		if last >= 0 && utf8.RuneCountInString(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
