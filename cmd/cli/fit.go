package cli

import (
	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/explain"
)

func (a *app) fitCommand() *cobra.Command {
	var flags clusterAtFlags
	var files []string
	var out output
	var view render.Detail
	cmd := &cobra.Command{
		Use:   "fit -f FILE",
		Short: "Say whether pods would fit and where, and change nothing",
		Long: `Fit tries all the pods that the file asks for on the cluster that --from names, as it is now or as it was --at some
moment. An update to a live workload is played as its rollout. For the first pod, or the first that does not fit, it shows
how the nodes compare. It calls no extender. It exits 0 only if all the pods fit without preemption, and every rollout finishes.
It exits 2 if the pods that it knows fit, but a custom kind or a suspended Job makes others.`,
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
			objects, err := a.readManifests(files, existing)
			if err != nil {
				return err
			}
			a.warnOfUnreadFields(cluster.Core().Config(), objects, existing)
			if view.Node != "" && cluster.Core().State().Node(view.Node) == nil {
				return errors.WithHint(errors.Newf("there is no node %q", view.Node), "'berth state nodes' lists them")
			}
			fit, err := explain.NewFit(cmd.Context(), cluster.Scratch, objects, view.Node)
			if err != nil {
				return err
			}
			fit.AllowFor(a.missingPods)
			restsOn := basis{Kubernetes: cluster.release, MissingPods: a.missingPods, Coverage: flags.at.Coverage}
			if out.json {
				err = writeJSON(a.stdout, struct {
					*explain.Fit
					basis
					At *store.Moment `json:"at,omitempty"`
				}{Fit: fit, basis: restsOn, At: cluster.moment})
			} else {
				err = errors.Join(render.Fit(a.stdout, fit, cluster.moment, view), restsOn.print(a.stdout))
			}
			if err == nil && fit.Incomplete {
				return errors.WithHint(errors.New("cannot tell whether all the pods fit, since some are missing"), "give the missing pods as a Deployment or a Job instead")
			}
			if err == nil && !fit.Fits {
				return errNo
			}
			return err
		},
	}
	flags.register(cmd.Flags())
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "read the pods and workloads, and any claims that they need, from this `file`; - is standard input")
	cmd.Flags().StringVar(&view.Node, "node", "", "also show how this `node` fares")
	cmd.Flags().BoolVar(&view.All, "all", false, "show every node and workload, however many there are")
	out.register(cmd)
	return cmd
}
