package cli

import (
	"context"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/replay/plan"
)

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan QUESTION",
		Short: "Plan a drain, the loss of a zone, and nodes to add or remove",
		Long: `Plan answers questions about capacity for the cluster that --from names, and changes nothing. What it prints has been
played through the scheduler, with the cluster's own configuration. It exits 0 if the answer is yes, and 1 if it is no.`,
		Example: `  berth plan drain -l pool=old --add new-nodes.yaml
  berth plan lose --by zone`,
		Args: arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			err := errors.New("a question is missing")
			if len(args) > 0 {
				err = errors.Newf("unknown question %q", args[0])
			}
			return errors.WithHint(err, "ask drain, lose, headroom, add or remove; see 'berth plan --help'")
		},
	}
	cmd.AddCommand(a.planDrainCommand(), a.planLoseCommand(), a.planHeadroomCommand(), a.planAddCommand(), a.planRemoveCommand())
	return cmd
}

func registerEviction(flags *pflag.FlagSet, e *plan.Eviction) {
	flags.BoolVar(&e.Force, "force", false, "evict pods that have no controller, and so do not come back")
	flags.BoolVar(&e.DeleteEmptyDirData, "delete-emptydir-data", false, "evict pods that have an emptyDir volume")
	flags.BoolVar(&e.IgnoreAnnotations, "ignore-do-not-evict", false, "disregard the annotations that protect pods and nodes from the autoscalers")
}

func (a *app) planDrainCommand() *cobra.Command {
	var f planFlags
	var q plan.DrainQuery
	var files []string
	cmd := &cobra.Command{
		Use:   "drain (NODE... | -l SELECTOR)",
		Short: "Say where the pods of some nodes would land, and what blocks their drain",
		Long: `Drain cordons the nodes and evicts their pods one at a time, in an order that it chooses. It says where each pod lands,
who is preempted, and what blocks the drain. It exits 0 if every node ends empty and no pod is stranded.`,
		Example: `  berth plan drain node-7
  berth plan drain -l pool=old --add new-nodes.yaml --batch 5`,
		Args: arguments(0, 1<<20),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (len(args) == 0) == q.Selector.Empty() {
				return errors.WithHint(errors.New("give either the names of nodes or -l"), "usage: "+cmd.UseLine())
			}
			if q.Batch < 1 && cmd.Flags().Changed("batch") {
				return errors.Newf("--batch is %d, and must be at least 1", q.Batch)
			}
			for _, name := range args {
				q.Names = append(q.Names, strings.TrimPrefix(name, "node/"))
			}
			return a.plan(cmd.Context(), &f, files, func(c *plan.Cluster, objects []eventlog.Object) (*plan.Plan, error) {
				q.Add = objects
				return c.Drain(cmd.Context(), q)
			})
		},
	}
	f.register(cmd)
	registerEviction(cmd.Flags(), &q.Eviction)
	cmd.Flags().VarP(&q.Selector, "selector", "l", "drain the nodes whose labels match this `selector`")
	cmd.Flags().StringArrayVar(&files, "add", nil, "first add the nodes in this `file`; - is standard input")
	cmd.Flags().IntVar(&q.Batch, "batch", 0, "empty this `number` of nodes together (default one at a time, or all together if only that works)")
	cmd.Flags().BoolVar(&q.Uncordon, "uncordon", false, "put each batch back into service before the next, as in an upgrade in place")
	return cmd
}

func (a *app) planHeadroomCommand() *cobra.Command {
	var f planFlags
	var q plan.HeadroomQuery
	var files []string
	cmd := &cobra.Command{
		Use:   "headroom -f FILE",
		Short: "Say how many more of a pod, a workload or a gang fit",
		Long: `Headroom adds copies of what the file holds until one does not fit, and says where they went and what ran out.
It counts pods for a pod or a workload, and whole gangs for a gang. It exits 0 if at least --want fit.`,
		Example: `  berth plan headroom -f deployment.yaml --want 20`,
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(files) == 0 {
				return errors.WithHint(errors.New("there is no pod to try"), "give -f a file with a Pod, a workload or a gang, or - for standard input")
			}
			if q.Want < 1 {
				return errors.Newf("--want is %d, and must be at least 1", q.Want)
			}
			return a.plan(cmd.Context(), &f, files, func(c *plan.Cluster, objects []eventlog.Object) (*plan.Plan, error) {
				q.Objects = objects
				return c.Headroom(cmd.Context(), q)
			})
		},
	}
	f.register(cmd)
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "read the pod, workload or gang from this `file`; - is standard input")
	cmd.Flags().BoolVar(&q.Preempt, "preempt", false, "let the copies preempt less important pods")
	cmd.Flags().IntVar(&q.Want, "want", 1, "answer yes only if this `number` fit")
	return cmd
}

func (a *app) planAddCommand() *cobra.Command {
	var f planFlags
	var q plan.AddQuery
	var files, shapes []string
	cmd := &cobra.Command{
		Use:   "add",
		Short: "Find the cheapest nodes to add so that every pod runs",
		Long: `Add finds the cheapest nodes on which the pending pods, and those of -f, all run. A shape is a Node manifest with the
annotation berth/price. It exits 0 if every pod then runs and, with --survive, the cluster survives any one loss.`,
		Example: `  berth plan add --shapes shapes.yaml -f new-service.yaml
  berth plan add --survive zone`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			q.Shapes, err = a.readShapes(shapes)
			if err != nil {
				return err
			}
			return a.plan(cmd.Context(), &f, files, func(c *plan.Cluster, objects []eventlog.Object) (*plan.Plan, error) {
				q.Objects = objects
				return c.Add(cmd.Context(), q)
			})
		},
	}
	f.register(cmd)
	cmd.Flags().StringArrayVar(&shapes, "shapes", nil, "choose among the Nodes in this `file` (default the cluster's own shapes)")
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "also find room for the pods and workloads in this `file`; - is standard input")
	cmd.Flags().BoolVar(&q.NoCordons, "no-cordons", false, "find only a plan that cordons no node, even if it costs more")
	cmd.Flags().StringVar(&q.Survive, "survive", "", "also survive the loss of the nodes with any one value of this `label`; \"zone\" and \"node\" are short for the usual ones")
	return cmd
}

func (a *app) planRemoveCommand() *cobra.Command {
	var f planFlags
	var q plan.RemoveQuery
	var shapes []string
	cmd := &cobra.Command{
		Use:   "remove [-l SELECTOR]",
		Short: "Find the most nodes, or the most cost, that can go",
		Long: `Remove finds nodes that can be drained and deleted without stranding a pod, and an order of evictions that works.
If nodes have prices it saves the most, and otherwise it removes the most nodes. It says why each other node must stay.
It exits 0 if any node can go.`,
		Example: `  berth plan remove -l pool=general --timeout 30s`,
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			q.Shapes, err = a.readShapes(shapes)
			if err != nil {
				return err
			}
			return a.plan(cmd.Context(), &f, nil, func(c *plan.Cluster, _ []eventlog.Object) (*plan.Plan, error) {
				restore := setGCPercent(removeGCPercent)
				defer restore()
				return c.Remove(cmd.Context(), q)
			})
		},
	}
	f.register(cmd)
	registerEviction(cmd.Flags(), &q.Eviction)
	cmd.Flags().VarP(&q.Selector, "selector", "l", "remove only nodes whose labels match this `selector`")
	cmd.Flags().StringArrayVar(&shapes, "shapes", nil, "price nodes by the shape of their instance type in this `file`")
	cmd.Flags().BoolVar(&q.ByCount, "by-count", false, "remove the most nodes, even if they have prices")
	cmd.Flags().BoolVar(&q.NodeByNode, "node-by-node", false, "find only a plan that empties one node after the other")
	return cmd
}

// readShapes returns nil if there are no files.
func (a *app) readShapes(paths []string) ([]*plan.Shape, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	set, err := manifest.Read(paths, a.stdin)
	if err != nil {
		return nil, err
	}
	for _, note := range set.Notes {
		a.printLines("note: ", note)
	}
	shapes, err := plan.ShapesOf(set.Objects)
	return shapes, errors.Wrapf(err, "%s", strings.Join(paths, ", "))
}

// plan loads the cluster, admits the files to it, asks the question and prints the answer.
func (a *app) plan(ctx context.Context, f *planFlags, files []string, ask func(*plan.Cluster, []eventlog.Object) (*plan.Plan, error)) error {
	if err := f.check(); err != nil {
		return err
	}
	source, err := f.cluster.open(ctx, a)
	if err != nil {
		return err
	}
	var objects []eventlog.Object
	if len(files) > 0 {
		objects, err = a.readManifests(files, objectsOf(source.Core().State()))
		if err != nil {
			return err
		}
		a.warnOfUnreadFields(source.Core().Config(), objects)
	}
	output := &planOutput{basis: basis{Kubernetes: source.release, Coverage: f.cluster.at.Coverage}, At: source.moment}
	progress := a.planProgress()
	defer progress.Done()
	cluster, err := plan.Load(ctx, source.Scratch, plan.Options{Core: a.defaultCoreOptions(), Now: planTime(source.moment), Deadline: f.deadline(), Progress: progress.Set})
	if err != nil {
		return err
	}
	output.Plan, err = ask(cluster, objects)
	if err != nil {
		return err
	}
	progress.Done()
	return a.finishPlan(ctx, f, cluster, output)
}
