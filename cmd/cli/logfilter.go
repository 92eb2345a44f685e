package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
)

type logFilterFlags struct {
	pod, node, namespace string
	kinds, types         []string
}

func (f *logFilterFlags) register(cmd *cobra.Command, from *fromFlags) {
	flags := cmd.Flags()
	flags.StringVar(&f.pod, "pod", "", "only events about this `pod`: a name, NAMESPACE/NAME, or an owner such as deploy/NAME")
	flags.StringVar(&f.node, "node", "", "only events about this `node`, its pods, and the decisions that name it")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "only events about objects in this `namespace`")
	flags.StringSliceVar(&f.kinds, "kind", nil, "only events about these `kinds`, such as Node or pvc")
	flags.StringSliceVar(&f.types, "type", nil, "only these `types` of event: "+strings.Join(eventTypeNames(), ", "))
	cobra.CheckErr(errors.Join(
		cmd.RegisterFlagCompletionFunc("pod", completePods(from, &f.namespace)),
		cmd.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(recordedKindNames(), cobra.ShellCompDirectiveNoFileComp)),
		cmd.RegisterFlagCompletionFunc("type", cobra.FixedCompletions(eventTypeNames(), cobra.ShellCompDirectiveNoFileComp)),
	))
}

func eventTypeNames() (names []string) {
	for t := eventlog.TypeEpoch; t.String() != ""; t++ {
		names = append(names, t.String())
	}
	return names
}

func recordedKindNames() (names []string) {
	for kind := range eventlog.Kinds() {
		names = append(names, kind.String())
	}
	return names
}

// resolve also returns an event before which nothing can match.
func (f *logFilterFlags) resolve(ctx context.Context, src *source.Source, follow bool) (filter journal.Filter, born uint64, err error) {
	filter = journal.Filter{Node: f.node, Namespace: f.namespace}
	for _, name := range f.kinds {
		kind, ok := eventlog.ParseKind(name)
		if !ok {
			return filter, 0, errors.WithHint(errors.Newf("--kind: %q is no recorded kind", name), "the kinds: "+strings.Join(recordedKindNames(), ", "))
		}
		filter.Kinds = append(filter.Kinds, kind)
	}
	for _, name := range f.types {
		i := slices.IndexFunc(eventTypeNames(), func(known string) bool { return strings.EqualFold(known, name) })
		if i < 0 {
			return filter, 0, errors.WithHint(errors.Newf("--type: %q is no type of event", name), "the types: "+strings.Join(eventTypeNames(), ", "))
		}
		filter.Types = append(filter.Types, eventlog.TypeEpoch+eventlog.Type(i))
	}
	if f.pod == "" {
		return filter, 0, nil
	}
	pods, queries, err := explain.New(src.Log, scheduler.Options{}).Find(ctx, f.pod, f.namespace)
	if follow {
		filter.Arrivals = queries
	}
	if len(filter.Arrivals) > 0 && errors.Is(err, explain.ErrNotFound) { // it may yet be created
		return filter, 0, nil
	}
	if err != nil {
		return filter, 0, err
	}
	for _, pod := range pods {
		filter.Pods = append(filter.Pods, pod.Key)
	}
	return filter, pods[0].First, nil
}
