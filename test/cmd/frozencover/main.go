// Command frozencover prints how much of the fold and of the plugins runs when the logs in test/frozen are verified.
//
//	go run ./test/cmd/frozencover [CHECKOUT]
//
// It measures the code of CHECKOUT, such as that of the release which wrote the logs, or else this checkout's.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

// A program writes its counters only if its main package is among those that are measured.
const measuredPackages = "./projector,./scheduler/internal/plugins/...,./cmd/berth"

func main() {
	flag.Parse()
	if err := run(context.Background(), flag.Arg(0)); err != nil {
		fmt.Fprintln(os.Stderr, "frozencover:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, checkout string) error {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	checkout = cmp.Or(checkout, root)
	scratch, err := os.MkdirTemp("", "frozencover-")
	if err != nil {
		return errors.WithStack(err)
	}
	defer os.RemoveAll(scratch)

	program := filepath.Join(scratch, "berth")
	_, err = process.Output(ctx, "go", "build", "-C", checkout, "-cover", "-coverpkg", measuredPackages, "-o", program, "./cmd/berth")
	if err != nil {
		return err
	}
	logs, err := frozenLogs(ctx, filepath.Join(root, "test/frozen/testdata/fb0cf13"), scratch)
	if err != nil {
		return err
	}
	for _, log := range logs {
		if _, err := process.Output(ctx, "env", "GOCOVERDIR="+scratch, program, "verify", "--from", log); err != nil {
			return err
		}
	}
	profile := filepath.Join(scratch, "profile")
	if _, err := process.Output(ctx, "go", "tool", "covdata", "textfmt", "-i", scratch, "-o", profile); err != nil {
		return err
	}
	blocks, err := readProfile(checkout, profile)
	if err != nil {
		return err
	}
	fold.report(blocks)
	plugins.report(blocks)
	return nil
}

// frozenLogs returns the corpus's bundles, and its data directory, which it unpacks in scratch.
func frozenLogs(ctx context.Context, corpus, scratch string) ([]string, error) {
	bundles, err := filepath.Glob(filepath.Join(corpus, "*.bundle"))
	if err != nil {
		return nil, errors.WithStack(err)
	}
	dataDir := filepath.Join(scratch, "killed")
	if err := os.Mkdir(dataDir, 0o700); err != nil {
		return nil, errors.WithStack(err)
	}
	if _, err := process.Output(ctx, "tar", "-xzf", filepath.Join(corpus, "killed.tar.gz"), "-C", dataDir); err != nil {
		return nil, err
	}
	return append(bundles, dataDir), nil
}
