package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
)

// logFilterFlags choose the events that berth log lists.
type logFilterFlags struct {
	objects      filter.Filter
	pod          string
	node         filter.Pattern
	kinds, types []string
}

func (f *logFilterFlags) register(cmd *cobra.Command, from *fromFlags) {
	flags := cmd.Flags()
	flags.StringVar(&f.pod, "pod", "", "list only events about this `pod`: a name, NAMESPACE/NAME, or an owner such as deploy/NAME; names may hold * and ?")
	flags.Var(&f.node, "node", "list only events about this `node`, which may hold * and ?, its pods, and the decisions that name it")
	registerFilter(flags, &f.objects, "list only events about objects")
	flags.StringSliceVar(&f.kinds, "kind", nil, "list only events about objects of these `kinds`, such as Node or pvc")
	flags.StringSliceVar(&f.types, "type", nil, "list only these `types` of event: "+strings.Join(eventTypeNames(), ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("pod", completePods(from, (*string)(&f.objects.Namespace))))
	completeWith(cmd, "kind", recordedKindNames()...)
	completeWith(cmd, "type", eventTypeNames()...)
}

func eventTypeNames() (names []string) {
	for t := eventlog.TypeEpoch; t.String() != ""; t++ {
		names = append(names, t.String())
	}
	return names
}

func recordedKindNames() []string {
	return lists.Map(slices.Collect(eventlog.Kinds()), eventlog.Kind.String)
}

// resolve turns the flags into a filter. It also returns an event before which nothing can match, so that reading can start there.
func (f *logFilterFlags) resolve(ctx context.Context, src *source.Source, follow bool) (only journal.Filter, born uint64, err error) {
	only = journal.Filter{Filter: f.objects, Node: f.node}
	for _, name := range f.kinds {
		kinds := eventlog.ParseKinds(name)
		if len(kinds) == 0 {
			return only, 0, errors.WithHint(errors.Newf("--kind: %q is no recorded kind", name), "the kinds: "+strings.Join(recordedKindNames(), ", "))
		}
		only.Kinds = append(only.Kinds, kinds...)
	}
	for _, name := range f.types {
		i := slices.IndexFunc(eventTypeNames(), func(known string) bool { return strings.EqualFold(known, name) })
		if i < 0 {
			return only, 0, errors.WithHint(errors.Newf("--type: %q is no type of event", name), "the types: "+strings.Join(eventTypeNames(), ", "))
		}
		only.Types = append(only.Types, eventlog.TypeEpoch+eventlog.Type(i))
	}
	if f.pod == "" {
		return only, 0, nil
	}
	pods, queries, err := explain.New(src.Log, scheduler.Options{}).Find(ctx, f.pod, string(f.objects.Namespace))
	if follow {
		only.Arrivals = queries
	}
	if len(only.Arrivals) > 0 && errors.Is(err, explain.ErrNotFound) { // it may yet be created
		return only, 0, nil
	}
	if err != nil {
		return only, 0, hintAtMissingHistory(ctx, src, "", err)
	}
	for _, pod := range pods {
		only.Pods = append(only.Pods, pod.Key)
	}
	return only, pods[0].First, nil
}
