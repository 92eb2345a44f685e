package screen

import (
	"strings"
	"unicode/utf8"

	"github.com/berth-scheduler/berth/eventlog/text"
)

// widestAligned is the longest text after which a command still lines up with the others.
const widestAligned = 110

// CommandRow is a statement, and the command that says more about it.
type CommandRow struct {
	Style   Style
	Label   string // such as a time
	Text    string
	Command string
}

// Commands writes rows that each end in a command. A command is never broken, so that it can be copied:
// on a terminal that is too narrow for the row, it follows the wrapped text, or goes on a line of its own.
func (p *Page) Commands(rows []CommandRow) {
	labelWidth := 0
	textWidth := 0
	for _, r := range rows {
		labelWidth = max(labelWidth, utf8.RuneCountInString(r.Label))
		width := utf8.RuneCountInString(text.Safe(r.Text))
		if width <= widestAligned {
			textWidth = max(textWidth, width)
		}
	}
	for _, r := range rows {
		prefix := gutter
		if labelWidth > 0 {
			prefix += padded(r.Label, labelWidth) + gutter
		}
		p.commandRow(r, prefix, textWidth)
	}
}

func (p *Page) commandRow(r CommandRow, prefix string, textWidth int) {
	statement := text.Safe(r.Text)
	command := text.Safe(r.Command)
	for _, start := range []string{prefix + padded(statement, textWidth), prefix + statement} {
		if p.width == 0 || utf8.RuneCountInString(start+gutter+command) <= p.width {
			p.line(Plain, p.styled(r.Style, start)+gutter+p.styled(Faint, command))
			return
		}
	}
	last := p.hang(r.Style, prefix, statement)
	if utf8.RuneCountInString(last+gutter+command) <= p.width {
		p.line(Plain, p.styled(r.Style, last)+gutter+p.styled(Faint, command))
		return
	}
	p.line(r.Style, last)
	p.line(Faint, padded("", len(prefix))+gutter+command)
}

func padded(s string, width int) string {
	return s + strings.Repeat(" ", max(width-utf8.RuneCountInString(s), 0))
}
