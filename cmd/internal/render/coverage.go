package render

import (
	"io"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/replay/coverage"
)

// Coverage says, as part of an answer, what time the answer does not cover. c is nil for a source without history.
func Coverage(w io.Writer, c *coverage.Coverage) error {
	if c == nil {
		return nil
	}
	page := screen.New(w)
	for _, note := range c.Notes {
		page.Paragraph(screen.Warn, note)
	}
	return page.Flush()
}
