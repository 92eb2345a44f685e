package cli

import (
	"io"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/replay/source"
)

type summaryFlags struct {
	queryFlags
	limit int
	out   output
}

func (a *app) summaryCommand() *cobra.Command {
	var f summaryFlags
	cmd := &cobra.Command{
		Use:   "summary",
		Short: "Say on one screen what happened to the cluster",
		Long: `Summary is the first command of an incident. It tells a stretch in order of time: what changed among the nodes, the
workloads and the configuration, and which evictions, pending pods and waits followed. Then it lists what is still wrong.
Each line ends in the command that goes deeper.

The filters for pods leave the lines about nodes as they are, since those may be the cause.`,
		Example: `  berth summary --since 1h
  berth summary --since 03:00:00Z --until 03:30:00Z -n shop
  berth summary --from incident.bundle -o json`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.summarize(cmd, &f) },
	}
	f.register(cmd.Flags())
	cmd.Flags().IntVar(&f.limit, "limit", incident.ScreenLines, "merge lines until there are at most this `number`, or on a terminal until they fit; 0, the default for JSON, merges none")
	f.out.register(cmd)
	return cmd
}

func (a *app) summarize(cmd *cobra.Command, f *summaryFlags) error {
	if f.limit < 0 {
		return errors.Newf("--limit is %d: want 0 or more", f.limit)
	}
	request := incident.SummaryRequest{Query: f.query(), Limit: f.limit, Shell: a.shellOf(cmd), Core: a.defaultCoreOptions()}
	if f.out.json && !cmd.Flags().Changed("limit") {
		request.Limit = 0
	}
	draft := screen.NewDraft(a.stdout)
	if draft != nil && !f.out.json && !cmd.Flags().Changed("limit") {
		request.Limit = draft.Rows()
		request.Fits = func(summary *incident.Summary) bool {
			draft.Reset()
			err := writeSummary(draft, summary)
			return err == nil && draft.Fits()
		}
	}
	summary, err := askLog(cmd.Context(), &f.from, func(src *source.Source) (*incident.Summary, error) {
		return incident.Summarize(cmd.Context(), src, request)
	})
	if err != nil {
		return err
	}
	if f.out.json {
		return writeJSON(a.stdout, summary)
	}
	return writeSummary(a.stdout, summary)
}

func writeSummary(w io.Writer, summary *incident.Summary) error {
	return errors.Join(render.Summary(w, summary), render.Coverage(w, summary.Coverage))
}
