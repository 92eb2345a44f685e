package render

import (
	"io"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
)

// Release writes which Kubernetes release's rules gave an answer, and why. It writes nothing for the zero Choice.
func Release(w io.Writer, choice kubeversion.Choice) error {
	page := screen.New(w)
	if choice.Release != "" {
		page.Paragraph(screen.Faint, "The rules are those of Kubernetes "+choice.Release+": "+choice.Reason+".")
	}
	return page.Flush()
}
