package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/source"
)

var stateTables = []string{"nodes", "pods", "pending", "decisions", "devices", "groups"}

type stateFlags struct {
	cluster clusterAtFlags
	filter  census.Filter
	format  string
	limit   int
}

func (a *app) stateCommand() *cobra.Command {
	var f stateFlags
	cmd := &cobra.Command{
		Use:   "state [" + strings.Join(stateTables, "|") + "]...",
		Short: "Show the cluster as it was at some moment",
		Long: `State shows six tables: the nodes with how full they are, the pods on them, the pending pods, the decisions that
are still being carried out, the devices in use, and the PodGroups. A table that you name is shown whole. If you name none, each
is cut to its first rows. --name and -l choose the rows of each table by their own object, and -n leaves the nodes alone.

With -o yaml it writes the whole cluster as manifests, which 'berth fit' and 'berth simulate' can read.`,
		Example: `  berth state --at 2h
  berth state pods --node n2 --at 2026-03-01T10:39:00Z
  berth state --at 2h -o yaml > then.yaml`,
		Args:      arguments(0, len(stateTables)),
		ValidArgs: stateTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			if !cmd.Flags().Changed("limit") && len(tables) > 0 {
				f.limit = 0
			}
			return a.state(cmd.Context(), &f, tables)
		},
	}
	f.cluster.register(cmd.Flags())
	registerFilter(cmd.Flags(), &f.filter.Filter, "show only the objects")
	cmd.Flags().Var(&f.filter.Node, "node", "show only this `node`, which may hold * and ?, and what is on it")
	cmd.Flags().IntVar(&f.limit, "limit", 10, limitUsage)
	cmd.Flags().StringVarP(&f.format, "output", "o", "text", "print in this `format`: text, json or yaml")
	completeWith(cmd, "output", "text", "json", "yaml")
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
	case f.format == "yaml" && (len(tables) > 0 || !f.filter.Empty()):
		return errors.WithHint(errors.New("-o yaml writes the whole cluster, since a part would give other answers"), "leave out the tables and the filters")
	}
	return nil
}

func (a *app) state(ctx context.Context, f *stateFlags, tables []string) error {
	if err := f.check(tables); err != nil {
		return err
	}
	cluster, err := f.cluster.open(ctx, a)
	if err != nil {
		return err
	}
	if f.format == "yaml" {
		if cluster.moment != nil {
			fmt.Fprintf(a.stdout, "# The cluster at %s, in the fields that are recorded. Not for kubectl apply.\n", cluster.moment)
		}
		if covered := f.cluster.at.Coverage; covered != nil && len(covered.Notes) > 0 {
			fmt.Fprintf(a.stdout, "# %s\n", strings.Join(covered.Notes, "\n# "))
		}
		return census.WriteManifests(a.stdout, cluster.Scratch, cluster.release)
	}
	c := census.Take(cluster.Core(), askedTime(f.cluster.at.text, cluster.current, cluster.moment), f.filter)
	if name := string(f.filter.Node); name != "" && !f.filter.Node.HasWildcard() && len(c.Pods) == 0 && cluster.Core().State().Node(name) == nil {
		return errors.WithHint(errors.Newf("there is no node %q at that moment", name), "'berth state nodes' lists them")
	}
	if f.format == "text" {
		return errors.Join(render.Census(a.stdout, c, cluster.moment, tables, f.limit), render.Coverage(a.stdout, f.cluster.at.Coverage))
	}
	report := chooseTables(c, cluster.moment, tables)
	report.Room = census.RoomOf(c.Nodes)
	report.Coverage = f.cluster.at.Coverage
	return writeJSON(a.stdout, report)
}

// askedTime is the time that --at means, up to which waits count. An idle scheduler writes nothing, so the last event
// may be long before it. current says that the source is a cluster, or a log that is being written.
func askedTime(at string, current bool, moment *store.Moment) time.Time {
	switch {
	case current && at == "":
		return time.Now()
	case moment == nil:
		return time.Time{}
	}
	if then, err := time.Parse(time.RFC3339, at); err == nil {
		return then
	}
	if age, err := source.ParseAge(at); err == nil && strings.Trim(at, "0123456789") != "" {
		return time.Now().Add(-age)
	}
	return moment.Time
}

type stateReport struct {
	At       *store.Moment      `json:"at,omitempty"`
	Coverage *coverage.Coverage `json:"coverage,omitempty"`
	Room     *census.Room       `json:"room"` // of the nodes that the filters keep, whichever tables are shown
	census.Census
}

// chooseTables keeps the named tables, or all if none is named. The others are null in the JSON.
func chooseTables(c *census.Census, at *store.Moment, tables []string) stateReport {
	if len(tables) == 0 {
		return stateReport{At: at, Census: *c}
	}
	r := stateReport{At: at, Census: census.Census{Count: c.Count}}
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
		case "groups":
			r.Groups = c.Groups
		}
	}
	return r
}
