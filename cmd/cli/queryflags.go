package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/replay/incident"
)

// queryFlags choose a log, a stretch of it, and the pods and nodes that matter.
type queryFlags struct {
	from fromFlags
	span rangeFlags
	pods filter.Filter
	node filter.Pattern
}

func (f *queryFlags) register(flags *pflag.FlagSet) {
	f.from.register(flags)
	f.span.register(flags)
	registerFilter(flags, &f.pods, "count only the pods")
	flags.Var(&f.node, "node", "count only the nodes whose name matches this `pattern`, and the pods that are or were on them")
}

func (f *queryFlags) query() incident.Query {
	return incident.Query{Since: f.span.since, Until: f.span.until, Now: time.Now(), Pods: f.pods, Node: f.node}
}

// shellOf makes printed commands read the source that this one was given. An answer is often pasted
// into a ticket, so a URL that holds a password or a token is left out, and a note says so.
func (a *app) shellOf(cmd *cobra.Command) incident.Shell {
	shell := incident.Shell{Program: cmd.Root().DisplayName()}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		value := flag.Value.String()
		switch {
		case flag.Name == "from" && holdsCredentials(value):
			a.printLines("note: ", "the printed commands leave out --from, since it holds credentials; set BERTH_FROM to run them")
		case flag.Name == "from", flag.Name == "kubeconfig", strings.HasPrefix(flag.Name, "nats-"):
			shell.Source = append(shell.Source, "--"+flag.Name, value)
		}
	})
	return shell
}

// holdsCredentials does not parse, because --from may list several URLs, and a password may hold any character.
func holdsCredentials(from string) bool {
	return strings.Contains(from, "://") && strings.Contains(from, "@")
}
