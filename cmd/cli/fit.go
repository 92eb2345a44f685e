package cli

import (
	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/manifest"
)

func (a *app) fitCommand() *cobra.Command {
	var flags clusterAtFlags
	var files []string
	var out output
	var view render.Detail
	cmd := &cobra.Command{
		Use:   "fit -f POD",
		Short: "Say where a pod would go, and change nothing",
		Long: `Fit tries one pod on the cluster that --from names, as it is now or as it was --at some moment, and shows
how the nodes compare. It calls no extender. It exits 1 if the pod fits nowhere without preemption.`,
		Example: `  berth fit -f pod.yaml
  berth fit --from cluster -f deployment.yaml
  berth fit --from incident.bundle --at 2h -f pod.yaml`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(files) == 0 {
				return errors.WithHint(errors.New("there is no pod to try"), "give -f a file with a Pod or a workload, or - for standard input")
			}
			cluster, err := flags.open(cmd.Context(), a)
			if err != nil {
				return err
			}
			existing := objectsOf(cluster.Core().State())
			// A workload that has all its replicas must still give a pod to try.
			objects, err := a.admitManifests(files, func(set *manifest.Set) error { return set.AdmitAfresh(existing) })
			if err != nil {
				return err
			}
			a.warnOfUnreadFields(cluster.Core().Config(), objects, existing)
			placement, err := cluster.Fit(cmd.Context(), objects)
			if err != nil {
				return err
			}
			if view.Node != "" && cluster.Core().State().Get(eventlog.KindNode, eventlog.Key{Name: view.Node}) == nil {
				return errors.WithHint(errors.Newf("there is no node %q", view.Node), "'berth state nodes' lists them")
			}
			fit, err := explain.NewFit(cmd.Context(), cluster.Scratch, placement)
			if err != nil {
				return err
			}
			if out.json {
				err = writeJSON(a.stdout, struct {
					*explain.Fit
					releaseField
					missingPodsField
					coverageField
					At *store.Moment `json:"at,omitempty"`
				}{Fit: fit, releaseField: releaseField{Kubernetes: cluster.release}, missingPodsField: a.missingPodsField(), coverageField: flags.at.coverageField, At: cluster.moment})
			} else {
				err = errors.Join(render.Fit(a.stdout, fit, cluster.moment, view), render.Coverage(a.stdout, flags.at.Coverage), render.MissingPods(a.stdout, a.missingPods), render.Release(a.stdout, cluster.release))
			}
			if err == nil && placement.Node == "" {
				return errNo
			}
			return err
		},
	}
	flags.register(cmd.Flags())
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "read the pod or workload, and any claims that it needs, from this `file`; - is standard input")
	cmd.Flags().StringVar(&view.Node, "node", "", "also show how this `node` fares")
	cmd.Flags().BoolVar(&view.All, "all", false, "show every node, however many there are")
	out.register(cmd)
	return cmd
}
