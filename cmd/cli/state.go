package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/source"
)

var stateTables = []string{"nodes", "pods", "pending", "decisions", "devices"}

type stateFlags struct {
	world  worldFlags
	filter census.Filter
	format string
	limit  int
}

func (a *app) stateCommand() *cobra.Command {
	var f stateFlags
	cmd := &cobra.Command{
		Use:   "state [" + strings.Join(stateTables, "|") + "]...",
		Short: "Show the cluster as it was at some moment",
		Long: "Shows nodes with their use, pods, pending pods, open decisions and devices in use. A table that you name is shown whole;\n" +
			"otherwise each is cut to its first rows. -o yaml writes the whole cluster as manifests that 'fit' and 'simulate' read.",
		Example:   "  berth state --at 2h\n  berth state pods --node n2 --at 2026-03-01T10:39:00Z\n  berth state --at 2h -o yaml > then.yaml",
		Args:      arguments(0, len(stateTables)),
		ValidArgs: stateTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			if !cmd.Flags().Changed("limit") && len(tables) > 0 {
				f.limit = 0
			}
			return a.state(cmd.Context(), &f, tables)
		},
	}
	f.world.register(cmd.Flags())
	cmd.Flags().StringVarP(&f.filter.Namespace, "namespace", "n", "", "only the pods and claims of this `namespace`")
	cmd.Flags().StringVar(&f.filter.Node, "node", "", "only the node of this `name`, and what is on it")
	cmd.Flags().IntVar(&f.limit, "limit", 10, "the most `rows` of each table as text; 0 is all")
	cmd.Flags().StringVarP(&f.format, "output", "o", "text", "the `format`: text, json or yaml")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json", "yaml"}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (f *stateFlags) check(tables []string) error {
	for _, table := range tables {
		if !slices.Contains(stateTables, table) {
			return errors.WithHint(errors.Newf("there is no table %q", table), "the tables are "+strings.Join(stateTables, ", "))
		}
	}
	switch {
	case !slices.Contains([]string{"text", "json", "yaml"}, f.format):
		return errors.Newf("-o %q: want text, json or yaml", f.format)
	case f.format == "yaml" && (len(tables) > 0 || f.filter != census.Filter{}):
		return errors.WithHint(errors.New("-o yaml writes the whole cluster, since a part would give other answers"), "leave out the tables, --node and --namespace")
	}
	return nil
}

func (a *app) state(ctx context.Context, f *stateFlags, tables []string) error {
	if err := f.check(tables); err != nil {
		return err
	}
	w, err := f.world.open(ctx, a)
	if err != nil {
		return err
	}
	if f.format == "yaml" {
		if w.moment != nil {
			fmt.Fprintf(a.stdout, "# The cluster at %s, in the fields that are recorded. Not for kubectl apply.\n", w.moment)
		}
		return census.WriteManifests(a.stdout, w.Scratch)
	}
	c := census.Take(w.Core(), f.now(w), f.filter)
	if name := f.filter.Node; name != "" && len(c.Pods) == 0 && w.Core().State().Get(eventlog.KindNode, eventlog.Key{Name: name}) == nil {
		return errors.WithHint(errors.Newf("there is no node %q at that moment", name), "'berth state nodes' lists them")
	}
	if f.format == "text" {
		return a.printCensus(c, w.moment, tables, f.limit)
	}
	return writeJSON(a.stdout, chooseTables(c, w.moment, tables))
}

// now is what waits count up to. An idle scheduler writes nothing, so the last event may be long before it.
func (f *stateFlags) now(w *world) time.Time {
	at := f.world.at.text
	switch {
	case w.current && at == "":
		return time.Now()
	case w.moment == nil:
		return time.Time{}
	}
	if then, err := time.Parse(time.RFC3339, at); err == nil {
		return then
	}
	if age, err := source.ParseAge(at); err == nil && strings.Trim(at, "0123456789") != "" {
		return time.Now().Add(-age)
	}
	return w.moment.Time
}

type stateReport struct {
	At *store.Moment `json:"at,omitempty"`
	census.Census
}

// chooseTables leaves the others null.
func chooseTables(c *census.Census, at *store.Moment, tables []string) stateReport {
	if len(tables) == 0 {
		return stateReport{at, *c}
	}
	r := stateReport{At: at}
	for _, table := range tables {
		switch table {
		case "nodes":
			r.Nodes = c.Nodes
		case "pods":
			r.Pods = c.Pods
		case "pending":
			r.Pending = c.Pending
		case "decisions":
			r.Decisions = c.Decisions
		case "devices":
			r.Devices = c.Devices
		}
	}
	return r
}
