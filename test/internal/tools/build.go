package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/process"
)

// Root is the top of the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing == nil {
			return dir, nil
		}
		dir = filepath.Dir(dir)
	}
	return "", errors.Join(errors.New("the working directory is not in a checkout of Berth"), err)
}

// Build compiles a main package of this module, such as "./cmd/berth", and puts the program in dir.
// The linked program is cached, so the tests of many packages link it once.
// If BERTH_BIN is set, it stands in for ./cmd/berth.
func Build(ctx context.Context, pkg, dir string) (string, error) {
	if prebuilt := os.Getenv("BERTH_BIN"); prebuilt != "" && pkg == "./cmd/berth" {
		return absolute(prebuilt)
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	if err := declareSources(root); err != nil {
		return "", err
	}
	name, checkout := filepath.Base(pkg), sha256.Sum256([]byte(filepath.Join(root, pkg)))
	built, unlock, err := lockCache(fmt.Sprintf("build/%s-%x", name, checkout[:6]))
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := process.Output(ctx, "go", "build", "-C", root, "-buildvcs=false", "-o", built, pkg); err != nil {
		return "", err
	}
	program := filepath.Join(dir, name)
	return program, pin(ctx, built, program)
}

// pin gives the caller a program that a later build does not replace.
func pin(ctx context.Context, built, program string) error {
	if err := os.RemoveAll(program); err != nil {
		return errors.WithStack(err)
	}
	if os.Link(built, program) == nil {
		return nil
	}
	_, err := process.Output(ctx, "cp", built, program)
	return err
}

// declareSources reads every folder of the checkout. `go test` watches what a test reads,
// so it no longer reuses a result after an edit to a program that the test builds but does not import.
func declareSources(root string) error {
	return errors.WithStack(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return nil
	}))
}
