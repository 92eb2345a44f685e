package cli

import (
	"io"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
)

// basis says by whose rules an answer was found, and what its input lacks. It is embedded in the answer's JSON.
type basis struct {
	Kubernetes  kubeversion.Choice     `json:"kubernetes,omitzero"`
	MissingPods []manifest.MissingPods `json:"missingPods,omitempty"`
	Coverage    *coverage.Coverage     `json:"coverage,omitempty"`
}

// print writes what follows the answer's text.
func (b basis) print(w io.Writer) error {
	return errors.Join(render.Coverage(w, b.Coverage), render.MissingPods(w, b.MissingPods), render.Release(w, b.Kubernetes))
}
