package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
)

// followersHold lets --follow get past the oldest events. It never ends, so it cannot hold the log throughout.
const followersHold = 5 * time.Second

type logFlags struct {
	from   fromFlags
	span   rangeFlags
	filter logFilterFlags
	follow bool
	out    output
}

func (a *app) logCommand() *cobra.Command {
	var f logFlags
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List the events of a log",
		Long: `Log lists the events that match every filter that you give, and the stretches in which nothing was recording.
With -o json, each event is one line of JSON that includes the object that it is about.`,
		Example: `  berth log --node n2 --since 1h
  berth log --pod deploy/checkout -n shop
  berth log --type Decision,Outcome -f -o json`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.listEvents(cmd.Context(), &f) },
	}
	f.from.register(cmd.Flags())
	f.span.register(cmd.Flags())
	f.filter.register(cmd, &f.from)
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "keep running, and list new events as they are logged")
	cmd.MarkFlagsMutuallyExclusive("follow", "until")
	f.out.register(cmd)
	return cmd
}

func (a *app) listEvents(ctx context.Context, f *logFlags) error {
	src, err := f.from.openLog(ctx)
	if err != nil {
		return err
	}
	defer src.Close()
	hold := source.WholeRead
	if f.follow {
		hold = followersHold
	}
	var shown uint64
	err = src.ReadHeld(ctx, hold, func() error { return a.listAfter(ctx, src, f, &shown) })
	if f.follow && ctx.Err() != nil {
		return nil
	}
	return err
}

// listAfter lists the events after the last one that was shown, and keeps that number up to date.
func (a *app) listAfter(ctx context.Context, src *source.Source, f *logFlags, shown *uint64) error {
	first, last, err := f.stretch(ctx, src)
	if err != nil {
		return err
	}
	if *shown > 0 && first > *shown+1 {
		a.printLines("warning: ", fmt.Sprintf("retention has removed the events before %d, so any that match after event %d are left out", first, *shown))
	}
	filter, born, err := f.filter.resolve(ctx, src, f.follow)
	if err != nil {
		return err
	}
	first = min(max(first, born, *shown+1), last+1)
	entries := journal.Read(ctx, src, first, last, filter)
	if f.follow {
		entries = journal.Follow(ctx, src, first, filter)
	}
	counted := func(yield func(journal.Entry, error) bool) {
		for entry, err := range entries {
			*shown = max(*shown, entry.Sequence)
			if !yield(entry, err) {
				return
			}
		}
	}
	if f.out.json {
		return a.writeEntries(counted)
	}
	matched, err := render.Entries(a.stdout, counted)
	if err == nil && !matched {
		a.printLines("note: ", "no event matches")
	}
	return err
}

func (f *logFlags) stretch(ctx context.Context, src *source.Source) (first, last uint64, err error) {
	if f.follow {
		return src.Onward(ctx, f.span.since, time.Now())
	}
	return f.span.resolve(ctx, src)
}

func (a *app) writeEntries(entries iter.Seq2[journal.Entry, error]) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	for entry, err := range entries {
		if err != nil {
			return err
		}
		if entry.Filtered { // standard output holds only the events that were asked for
			a.printLines("warning: ", fmt.Sprintf("before event %d, %s", entry.Sequence, entry.Gap))
		} else if err := encoder.Encode(&entry); err != nil {
			return errors.WithStack(err)
		}
	}
	return nil
}

type logFilterFlags struct {
	pod, node, namespace string
	kinds, types         []string
}

func (f *logFilterFlags) register(cmd *cobra.Command, from *fromFlags) {
	flags := cmd.Flags()
	flags.StringVar(&f.pod, "pod", "", "list only events about this `pod`: a name, NAMESPACE/NAME, or an owner such as deploy/NAME")
	flags.StringVar(&f.node, "node", "", "list only events about this `node`, its pods, and the decisions that name it")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "list only events about objects in this `namespace`")
	flags.StringSliceVar(&f.kinds, "kind", nil, "list only events about objects of these `kinds`, such as Node or pvc")
	flags.StringSliceVar(&f.types, "type", nil, "list only these `types` of event: "+strings.Join(eventTypeNames(), ", "))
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

// resolve turns the flags into a filter. It also returns an event before which nothing can match, so that reading can start there.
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
