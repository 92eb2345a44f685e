package screen

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/eventlog/text"
)

const (
	redrawEvery = 200 * time.Millisecond
	barCells    = 30
	eraseLine   = "\r\x1b[K"
)

// Progress is a bar on a terminal, and nothing anywhere else. Quick work ends before it is first drawn.
type Progress struct {
	out        io.Writer
	isTerminal bool
	label      string
	next       time.Time
	drawn      bool

	interval time.Duration // between lines, where there is no terminal
}

// NewProgress returns a bar that draws on w, which should be standard error.
func NewProgress(w io.Writer, label string) *Progress {
	return &Progress{out: w, isTerminal: terminalWidth(w) > 0, label: text.Safe(label), next: time.Now().Add(redrawEvery)}
}

// OrLines has a line written at this interval where no bar can be drawn, such as in a pipeline's log.
func (p *Progress) OrLines(interval time.Duration) *Progress {
	if !p.isTerminal {
		p.interval = interval
		p.next = time.Now().Add(interval)
	}
	return p
}

// Set says how far the work is. It is cheap enough to call for every event.
func (p *Progress) Set(done, total uint64) {
	if !p.isTerminal && p.interval == 0 || total == 0 || time.Now().Before(p.next) {
		return
	}
	if !p.isTerminal {
		p.next = time.Now().Add(p.interval)
		fmt.Fprintf(p.out, "%s: %d%%\n", p.label, 100*min(done, total)/total)
		return
	}
	p.next = time.Now().Add(redrawEvery)
	p.drawn = true
	share := float64(min(done, total)) / float64(total)
	full := int(share * barCells)
	fmt.Fprintf(p.out, "%s%s [%s%s] %3.0f%%", eraseLine, p.label, strings.Repeat("=", full), strings.Repeat(" ", barCells-full), share*100)
}

// Done erases the bar. Call it before printing anything else.
func (p *Progress) Done() {
	if p.drawn {
		fmt.Fprint(p.out, eraseLine)
	}
	p.drawn = false
}
