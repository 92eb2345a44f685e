package cli

import (
	"context"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
)

type explainFlags struct {
	cluster clusterAtFlags
	tenant  tenantFlags
	request explain.Request
	all     bool
	out     output
}

func (a *app) explainCommand() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain [POD | podgroup/NAME | node/NAME]",
		Short: "Say what became of a pod or a node, and why",
		Long: `Explain says why a pod went where it did, who evicted it, or what it waits for. It answers from the log, so it
also works when the pod and its node are long gone.

POD is a name, NAMESPACE/NAME, a UID, the number of a decision, the value of a pod's berth/decision annotation,
or an owner: deploy/NAME, sts/NAME, ds/NAME, rs/NAME, job/NAME, cronjob/NAME or rc/NAME.

A name may hold * and ?, and -l chooses pods by their labels. Of several pods, one that still waits is explained,
and the others are listed.

For podgroup/NAME or pg/NAME, of any of the three APIs, it says why the gang waits or where it went, and lists the
topology domains that were compared. It does the same for a workload whose pods form a gang.

For node/NAME it tells the node's life, who came and left, why it is full or empty, and which pending pods it turns away.

As "kubectl berth explain" with no --from, it asks the cluster and needs only the role view. POD is then a name, a UID or
a decision's number in the kubeconfig's namespace, and the answer names nothing of any other.`,
		Example: `  berth explain deploy/checkout -n shop
  berth explain shop/report --node n3
  berth explain report --at 2h --from incident.bundle
  berth explain podgroup/train -n ml
  berth explain node/n3 --at 2h
  berth explain 48213`,
		Args: func(cmd *cobra.Command, args []string) error {
			if f.request.Labels.Empty() {
				return arguments(1, 1)(cmd, args)
			}
			return arguments(0, 1)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			f.request.Target = append(args, "")[0]
			if asksCluster(cmd) {
				return a.explainAsTenant(cmd, &f)
			}
			if name, ok := incident.NodeName(f.request.Target); ok {
				return a.explainNodeOrPod(cmd, &f, name)
			}
			story, release, err := a.story(cmd.Context(), &f)
			if err != nil {
				return err
			}
			return a.printStory(&f, story, release)
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return completePods(&f.cluster.from, &f.request.Namespace)(cmd, args, typed)
		},
	}
	f.cluster.register(cmd.Flags())
	f.tenant.register(cmd.Flags())
	cmd.Flags().StringVarP(&f.request.Namespace, "namespace", "n", "", "look for the pod only in this `namespace` (default any)")
	cmd.Flags().VarP(&f.request.Labels, "selector", "l", "look only among the pods whose labels match this `selector`, such as app=web,tier!=cache")
	cmd.Flags().StringVar(&f.request.Node, "node", "", "also say why the pod did not go to this `node`")
	cmd.Flags().BoolVar(&f.all, "all", false, "show every node and every step of the pod's life, however many there are")
	f.out.register(cmd)
	return cmd
}

func (a *app) printStory(f *explainFlags, story *explain.Story, release kubeversion.Choice) error {
	restsOn := basis{Kubernetes: release, Coverage: f.cluster.at.Coverage}
	if f.out.json {
		return writeJSON(a.stdout, struct {
			*explain.Story
			basis
		}{Story: story, basis: restsOn})
	}
	view := render.Detail{Node: f.request.Node, All: f.all}
	reconfigured := f.cluster.config.given() || f.cluster.config.source.Kubernetes != ""
	return errors.Join(render.Story(a.stdout, story, view, reconfigured), restsOn.print(a.stdout))
}

func (a *app) story(ctx context.Context, f *explainFlags) (_ *explain.Story, release kubeversion.Choice, _ error) {
	src, err := f.cluster.from.open(ctx)
	if err != nil {
		return nil, release, err
	}
	defer src.Close()
	if src.Kind != source.KindLog {
		return a.presentStory(ctx, f, src)
	}
	options, err := f.cluster.config.coreOptions(ctx, a)
	if err != nil {
		return nil, release, err
	}
	story, err := source.Ask(ctx, src, func() (*explain.Story, error) {
		moment, err := f.cluster.at.resolve(ctx, src)
		if err != nil {
			return nil, err
		}
		f.request.At = moment.Seq
		f.request.Now = askedTime(f.cluster.at.text, src.Live(), &moment)
		story, err := explain.New(src.Log, options).Explain(ctx, f.request)
		return story, hintAtMissingHistory(ctx, src, f.cluster.at.text, err)
	})
	if err == nil && story.Evidence != nil && story.Evidence.Release != "" {
		release = a.releaseOfLog(options, story.Evidence.Release)
	}
	return story, release, err
}

// presentStory explains a pod of a source that has no history.
func (a *app) presentStory(ctx context.Context, f *explainFlags, src *source.Source) (_ *explain.Story, release kubeversion.Choice, _ error) {
	objects, settings, release, err := f.cluster.readPresent(ctx, a, src)
	if err != nil {
		return nil, release, err
	}
	a.warnOfUnreadFields(settings, objects)
	explainer, err := explain.OfObjects(ctx, objects, settings, a.registry)
	if err != nil {
		return nil, release, err
	}
	f.request.Now = askedTime("", src.Kind == source.KindCluster, nil)
	story, err := explainer.Explain(ctx, f.request)
	return story, release, err
}
