package cli

import (
	"io"
	"log/slog"

	"github.com/cockroachdb/errors"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
)

const (
	textLogs = "text"
	jsonLogs = "json"
	// maxVerbosity stops short of the levels at which client-go prints whole objects, secrets and all.
	maxVerbosity = 6
)

// loggingFlags are the flags that shape the scheduler's own output.
type loggingFlags struct {
	format    string
	verbosity uint8
}

func (f *loggingFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.format, "logging-format", textLogs, "write messages to standard error in this `format`: text or json")
	flags.Uint8VarP(&f.verbosity, "v", "v", 0, "write messages at this `level` of detail: 4 adds each decision and outcome, and 6 each request to the API server")
}

// install makes the logger the default of slog and of klog, which client-go writes to.
func (f *loggingFlags) install(out io.Writer) (*slog.Logger, error) {
	options := &slog.HandlerOptions{Level: -slog.Level(min(f.verbosity, maxVerbosity))}
	var logger *slog.Logger
	switch f.format {
	case textLogs:
		logger = slog.New(slog.NewTextHandler(out, options))
	case jsonLogs:
		logger = slog.New(slog.NewJSONHandler(out, options))
	default:
		return nil, errors.Newf("--logging-format is %q: want text or json", f.format)
	}
	slog.SetDefault(logger)
	klog.SetSlogLogger(logger)
	return logger, nil
}
