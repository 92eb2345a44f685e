package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/text"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/scheduler"
)

// The exit statuses.
const (
	exitYes     = 0
	exitNo      = 1 // does not fit, does not verify
	exitUnknown = 2 // could not tell
)

// errNo ends a command that has printed its answer, and the answer is no.
var errNo = errors.New("no")

// app is what every subcommand is built from.
type app struct {
	registry       scheduler.Registry
	stdin          io.Reader
	stdout, stderr io.Writer
	// missingPods gathers what the manifests that were read leave out, for the answer to state.
	missingPods []manifest.MissingPods
	// limitRanges are those of the source that --from names, which apply to the manifests that are read after it.
	limitRanges []eventlog.Object
}

// Main runs the program with the registry's plugins, and exits. The zero Registry is the stock set.
func Main(registry scheduler.Registry) {
	a := &app{registry: registry, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.executeUntilSignal(os.Args))
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := a.root(args[0])
	root.SetArgs(args[1:])
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitYes
	case errors.Is(err, errNo):
		return exitNo
	}
	// Cobra indents its suggestions with a tab, which would be printed as an escape.
	a.printLines("berth: ", strings.ReplaceAll(strings.TrimRight(err.Error(), "\n"), "\n\t", "\n  "))
	for _, hint := range errors.GetAllHints(err) {
		a.printLines("hint: ", hint)
	}
	return exitUnknown
}

func (a *app) printLines(prefix, message string) {
	for line := range strings.SplitSeq(message, "\n") {
		fmt.Fprintln(a.stderr, prefix+text.Safe(line))
		prefix = "  "
	}
}

// warningLogger is for a log's server, whose routine messages are no part of a command's answer.
func (a *app) warningLogger() *slog.Logger {
	return slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// defaultCoreOptions have the program's plugins, and override nothing that a log recorded.
func (a *app) defaultCoreOptions() scheduler.Options { return scheduler.Options{Registry: a.registry} }

func (a *app) root(program string) *cobra.Command {
	root := &cobra.Command{
		Use:   "berth",
		Short: "A Kubernetes scheduler with a flight recorder",
		Long: `Berth is a Kubernetes scheduler that gives kube-scheduler's answers. It writes every input and every decision
to a log before it acts, and so can explain and recompute any decision later.

A command exits 0 if it succeeds, 1 if its answer is no (the pod does not fit, the log does not verify), and 2 if
it could not find the answer.`,
		Example: `  berth simulate -f examples/preemption.yaml --data-dir sim
  berth explain --from sim urgent`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if strings.HasPrefix(filepath.Base(program), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl berth"}
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return errors.WithHintf(err, "see '%s --help'", cmd.CommandPath())
	})
	root.AddCommand(
		a.summaryCommand(), a.evictionsCommand(),
		a.explainCommand(), a.logCommand(), a.fitCommand(), a.simulateCommand(), a.planCommand(), a.stateCommand(), a.diffCommand(),
		a.replayCommand(), a.shadowCommand(), a.verifyCommand(), a.auditCommand(), a.runCommand(), a.configCommand(), a.statusCommand(),
		a.exportCommand(), a.backupCommand(), a.restoreCommand(), a.repairCommand(), a.sealCommand(), a.uiCommand(), a.tenantAPICommand(), a.versionCommand(),
	)
	return root
}

// arguments takes between least and most arguments, and none that is a flag typed with the wrong dash.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		for _, arg := range args {
			if name := strings.TrimLeft(arg, "‐‑‒–—―−"); name != arg {
				return errors.WithHintf(errors.Newf("unexpected argument %q", arg),
					"it starts with a typographic dash; a flag takes two hyphens: --%s", strings.TrimLeft(name, "-"))
			}
		}
		usage := "usage: " + cmd.UseLine()
		switch {
		case len(args) > most:
			return errors.WithHint(errors.Newf("unexpected argument %q", args[most]), usage)
		case len(args) < least:
			return errors.WithHint(errors.New("an argument is missing"), usage)
		}
		return nil
	}
}
