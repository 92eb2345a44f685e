// Command frozencover prints how much of the fold and of the plugins runs when the logs in test/frozen are verified.
// It exits 1 if either figure is below the goal.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

const goalPercent = 90

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "frozencover:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "frozencover-")
	if err != nil {
		return errors.WithStack(err)
	}
	defer os.RemoveAll(dir)
	profile := filepath.Join(dir, "profile")
	_, err = process.Output(ctx, "go", "test", "-C", root, "-run", "^TestEveryLogVerifies$",
		"-coverpkg", "./projector,./scheduler/plugins/...", "-coverprofile", profile, "./test/frozen")
	if err != nil {
		return err
	}
	blocks, err := readProfile(root, profile)
	if err != nil {
		return err
	}
	return errors.Join(fold.report(blocks), plugins.report(blocks))
}
