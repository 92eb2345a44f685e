package cli

import (
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/replay/simulate"
)

func (a *app) fitCommand() *cobra.Command {
	var flags worldFlags
	var files []string
	var out output
	var view verdictView
	cmd := &cobra.Command{
		Use:     "fit -f POD",
		Short:   "Say where a pod would go, and change nothing",
		Long:    "Tries one pod on the cluster of --from, as it is or as it was --at some moment. No extender is called.\nExits 1 if the pod fits nowhere without preemption.",
		Example: "  berth fit -f pod.yaml\n  berth fit --from cluster -f deployment.yaml\n  berth fit --from incident.bundle --at 2h -f pod.yaml",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(files) == 0 {
				return errors.WithHint(errors.New("there is no pod to try"), "give -f a file with a Pod or a workload, or - for standard input")
			}
			w, err := flags.open(cmd.Context(), a)
			if err != nil {
				return err
			}
			// A workload that has all its replicas must still give a pod to try.
			objects, err := a.admitManifests(files, func(set *manifest.Set) error { return set.AdmitAfresh(objectsOf(w.Core().State())) })
			if err != nil {
				return err
			}
			placement, err := w.Fit(cmd.Context(), objects)
			if err != nil {
				return err
			}
			if view.node != "" && w.Core().State().Get(eventlog.KindNode, eventlog.Key{Name: view.node}) == nil {
				return errors.WithHint(errors.Newf("there is no node %q", view.node), "'berth state nodes' lists them")
			}
			if out.json {
				err = writeJSON(a.stdout, struct {
					*simulate.Placement
					At *store.Moment `json:"at,omitempty"`
				}{placement, w.moment})
			} else {
				err = printFit(screen.New(a.stdout), placement, w.moment, view)
			}
			if err == nil && placement.Node == "" {
				return errNo
			}
			return err
		},
	}
	flags.register(cmd.Flags())
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "a `file` with the pod, and any claims that it needs; - is standard input")
	cmd.Flags().StringVar(&view.node, "node", "", "also show the verdict on the node of this `name`")
	cmd.Flags().BoolVar(&view.all, "all", false, "show every node, however many")
	out.register(cmd)
	return cmd
}

func printFit(page *screen.Page, p *simulate.Placement, at *store.Moment, view verdictView) error {
	page.Paragraph(screen.Bold, p.Pod+": "+strings.Join(explain.Summary(p), " "))
	if p.Gate != "" {
		page.Paragraph(screen.Warn, "It would not be tried yet: "+p.Gate)
	}
	page.Gap()
	printVerdicts(page, p, view)
	page.Gap()
	for _, note := range p.Notes {
		page.Paragraph(screen.Faint, "Note: "+note+".")
	}
	if at != nil {
		page.Linef(screen.Faint, "As of %s.", at)
	}
	return page.Flush()
}
