package cli

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	referencePath = "../../docs/reference/commands.md"
	regenerate    = "go test ./cmd/cli -run Reference -update"
	// A flag that this many commands have, with the same help, is described only once.
	sharedBy   = 5
	flagHeader = "| Flag | Default | Meaning |\n|---|---|---|\n"
)

var update = flag.Bool("update", false, "write docs/reference/commands.md from the commands' help")

func TestReferenceIsCurrent(test *testing.T) {
	t := storageTest{test}
	want := reference()
	if *update {
		t.check(os.WriteFile(referencePath, []byte(want), 0o600))
	}
	got, err := os.ReadFile(referencePath)
	t.check(err)
	if diff := cmp.Diff(string(got), want); diff != "" {
		t.Errorf("the command reference is out of date; run %q:\n%s", regenerate, diff)
	}
}

func TestReferenceIsTheSameOnEveryMachine(t *testing.T) {
	want := reference()
	variables := []string{"HOME", "XDG_STATE_HOME", "KUBECONFIG", "KUBERNETES_SERVICE_HOST"}
	for _, cmd := range (&app{}).root("berth").Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			variables = append(variables, "BERTH_"+strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_")))
		})
	}
	for _, variable := range variables {
		t.Setenv(variable, "/elsewhere")
	}
	if diff := cmp.Diff(want, reference()); diff != "" {
		t.Errorf("the environment shows in the reference:\n%s", diff)
	}
}

func TestEveryCommandHasHelpAndExamplesWhoseFlagsExist(t *testing.T) {
	root := (&app{}).root("berth")
	for _, cmd := range append(root.Commands(), root) {
		if cmd.Long == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s lacks a description or an example", cmd.CommandPath())
		}
		for example := range strings.SplitSeq(cmd.Example, "\n") {
			_, line, _ := strings.Cut(example, " berth ")
			called, args, err := root.Find(strings.Fields(line))
			if err == nil {
				err = called.ParseFlags(args)
			}
			if err != nil {
				t.Errorf("berth %s: %v", line, err)
			}
		}
	}
}

// reference returns the help of every command as one Markdown page.
func reference() string {
	root := (&app{}).root("berth")
	var commands []*cobra.Command
	for _, cmd := range root.Commands() {
		commands = append(append(commands, cmd), cmd.Commands()...)
	}
	uses := map[string]int{}
	for _, cmd := range commands {
		cmd.Flags().VisitAll(func(f *pflag.Flag) { uses[flagRow(f)]++ })
	}
	page := &strings.Builder{}
	fmt.Fprintf(page, "# Commands\n\n<!-- Generated from the help texts in cmd/cli by: %s -->\n\n", regenerate)
	fmt.Fprintf(page, "This page lists every command and flag, as `berth COMMAND --help` does.\n\n%s", description(root))
	page.WriteString("| Command | Use it to |\n|---|---|\n")
	for _, cmd := range root.Commands() {
		fmt.Fprintf(page, "| [`%s`](#berth-%[1]s) | %s |\n", cmd.Name(), cmd.Short)
	}
	page.WriteString("\n`berth completion --help` says how to set up completion in your shell.\n")
	var sharedRows []string
	for _, cmd := range commands {
		fmt.Fprintf(page, "\n## %s\n\n`%s`\n\n%s", cmd.CommandPath(), cmd.UseLine(), description(cmd))
		var rows, shared, ignored []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			switch row := flagRow(f); {
			case f.Hidden:
				ignored = append(ignored, "`--"+f.Name+"`")
			case uses[row] >= sharedBy && f.Name != "output":
				shared = append(shared, "`--"+f.Name+"`")
				sharedRows = append(sharedRows, row)
			default:
				rows = append(rows, row)
			}
		})
		page.WriteString(flagHeader + strings.Join(rows, ""))
		if len(shared) > 0 {
			fmt.Fprintf(page, "\nIt also takes these [shared flags](#shared-flags): %s.\n", strings.Join(shared, ", "))
		}
		if len(ignored) > 0 {
			fmt.Fprintf(page, "\nThese flags of kube-scheduler are accepted and have no effect: %s.\n", strings.Join(ignored, ", "))
		}
	}
	slices.Sort(sharedRows)
	page.WriteString("\n## Shared flags\n\nA variable in parentheses gives the flag's value when the flag is left out.\n\n")
	page.WriteString(flagHeader + strings.Join(slices.Compact(sharedRows), ""))
	return page.String()
}

func description(cmd *cobra.Command) string {
	example := strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n")
	return fmt.Sprintf("%s\n\n```sh\n%s\n```\n\n", cmd.Long, example)
}

func flagRow(f *pflag.Flag) string {
	argument, usage := pflag.UnquoteUsage(f)
	name := "`" + strings.TrimSpace("--"+f.Name+" "+argument) + "`"
	if f.Shorthand != "" {
		name += ", `-" + f.Shorthand + "`"
	}
	// A default that comes from the environment is that of this machine, so only the flag's help may describe it.
	fromEnvironment := strings.Contains(usage, "($BERTH_")
	value := ""
	if !fromEnvironment && !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
		value = "`" + f.DefValue + "`"
	}
	return fmt.Sprintf("| %s | %s | %s%s. |\n", name, value, strings.ToUpper(usage[:1]), usage[1:])
}
