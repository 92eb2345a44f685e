package cli

import (
	"encoding/json"
	"io"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
)

// limitUsage is the help for --limit.
const limitUsage = "show at most this `number` of rows in each table of the text output; 0 shows all"

// output is the -o flag of a command that prints text or JSON.
type output struct{ json bool }

func (o *output) register(cmd *cobra.Command) {
	cmd.Flags().VarP(o, "output", "o", "print in this `format`: text or json")
	completeWith(cmd, "output", "text", "json")
}

// completeWith has a shell offer these values for a flag.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

func (o *output) Type() string { return "format" }

func (o *output) String() string {
	if o.json {
		return "json"
	}
	return "text"
}

func (o *output) Set(value string) error {
	if value != "text" && value != "json" {
		return errors.New("want text or json")
	}
	o.json = value == "json"
	return nil
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := jsonLines(w)
	encoder.SetIndent("", "  ")
	return errors.WithStack(encoder.Encode(value))
}

// jsonLines writes each value on one line, and leaves the characters of HTML as they are.
func jsonLines(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}
