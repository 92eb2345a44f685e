package process

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"
)

// Result is what a finished command printed, and its exit status.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs a short command to its end. An exit status other than 0 is a result, not an error.
func Run(ctx context.Context, path string, args ...string) (Result, error) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		err = ctx.Err()
	}
	result := Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	return result, errors.Wrapf(err, "running %s", describe(path, args))
}

// Output runs a short command that must succeed, and returns its standard output.
func Output(ctx context.Context, path string, args ...string) (string, error) {
	result, err := Run(ctx, path, args...)
	if err == nil && result.Code != 0 {
		err = errors.Newf("%s: exit status %d\n%s%s", describe(path, args), result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout, err
}

func describe(path string, args []string) string {
	return strings.Join(append([]string{filepath.Base(path)}, args...), " ")
}
