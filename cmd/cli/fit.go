package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog/text"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/scheduler"
)

func (a *app) fitCommand() *cobra.Command {
	var flags worldFlags
	var files []string
	var out output
	cmd := &cobra.Command{
		Use:     "fit -f POD",
		Short:   "Say where a pod would go, and change nothing",
		Long:    "Tries one pod on the cluster of --from, as it is or as it was --at some moment. No extender is called.\nExits 1 if the pod fits nowhere without preemption.",
		Example: "  berth fit -f pod.yaml\n  berth fit --from cluster -f deployment.yaml\n  berth fit --from incident.berth --at 2h -f pod.yaml",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := flags.open(cmd.Context(), a)
			if err != nil {
				return err
			}
			objects, err := a.readManifests(files, objectsOf(w.Core().State()))
			if err != nil {
				return err
			}
			placement, err := w.Fit(cmd.Context(), objects)
			if err != nil {
				return err
			}
			if out.json {
				err = writeJSON(a.stdout, struct {
					*replay.Placement
					At *store.Moment `json:"at,omitempty"`
				}{placement, w.moment})
			} else {
				a.printFit(placement, w.moment)
			}
			if err == nil && placement.Node == "" {
				return errNo
			}
			return err
		},
	}
	flags.register(cmd.Flags())
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "a `file` with the pod, and any claims that it needs; - is standard input")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	out.register(cmd)
	return cmd
}

func (a *app) printFit(p *replay.Placement, at *store.Moment) {
	fmt.Fprintln(a.stdout, text.Safe(p.Pod+" "+p.Node+p.Message))
	_, _, _ = cmp.Compare[int], slices.Sort[[]int], strings.Join
	_ = scheduler.Rules
}
