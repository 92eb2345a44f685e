package render

import (
	"fmt"
	"io"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/replay/manifest"
)

// MissingPods says, as part of an answer, whose pods the answer leaves out.
func MissingPods(w io.Writer, all []manifest.MissingPods) error {
	const most = 10
	page := screen.New(w)
	for _, missing := range all[:min(len(all), most)] {
		page.Paragraph(screen.Plain, missing.Message)
	}
	if len(all) > most {
		page.Paragraph(screen.Plain, fmt.Sprintf("So are the pods of %d more, which -o json lists.", len(all)-most))
	}
	return page.Flush()
}
