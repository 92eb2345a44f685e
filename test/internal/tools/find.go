package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/process"
)

// Find returns the path of a program. A server of Kubernetes is of the DefaultRelease.
func Find(ctx context.Context, name string) (string, error) {
	return FindOfRelease(ctx, name, DefaultRelease())
}

// FindOfRelease is Find for a given release of Kubernetes, such as "1.37".
func FindOfRelease(ctx context.Context, name, release string) (string, error) {
	if release == DownloadedRelease || !slices.Contains(releasedPrograms, name) {
		return findOrFetch(ctx, name)
	}
	version, known := builtVersion(release)
	if !known {
		return "", errors.Newf("the tests have no control plane of Kubernetes %q: choose a release from %s to %s",
			release, DownloadedRelease, NewestRelease())
	}
	path, err := buildKubernetes(ctx, version, name)
	return path, errors.Wrapf(err, "building %s %s", name, version)
}

// findOrFetch looks in KUBEBUILDER_ASSETS, then on PATH, then in the cache,
// which it fills with micromamba where that is installed and from the official release elsewhere.
func findOrFetch(ctx context.Context, name string) (string, error) {
	source, known := sourceOf(name, runtime.GOOS, runtime.GOARCH)
	if !known {
		return "", errors.Newf("%q is not a program that the tests use", name)
	}
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		if path, err := exec.LookPath(filepath.Join(assets, name)); err == nil {
			return absolute(path)
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return absolute(path)
	}
	path, err := cached(ctx, name, source)
	return path, errors.Wrapf(err, "fetching %s (or put it on PATH, or in the folder that KUBEBUILDER_ASSETS names)", name)
}

func absolute(path string) (string, error) {
	path, err := filepath.Abs(path)
	return path, errors.WithStack(err)
}

func cached(ctx context.Context, name string, source source) (string, error) {
	dir, unlock, err := lockCache(strings.ReplaceAll(source.conda, "=", "-"))
	if err != nil {
		return "", err
	}
	defer unlock()

	path := filepath.Join(dir, "bin", name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if micromamba, err := exec.LookPath("micromamba"); err == nil {
		fmt.Fprintf(os.Stderr, "installing %s from conda-forge into %s\n", source.conda, dir)
		return path, install(ctx, micromamba, source.conda, dir)
	}
	if source.url == "" {
		return "", errors.Newf("it has no official release for %s: install micromamba", runtime.GOOS)
	}
	fmt.Fprintf(os.Stderr, "downloading %s into %s\n", source.url, dir)
	return path, download(ctx, source, path)
}

// install leaves no half-made environment at dir: these programs are self-contained, so it can be moved there whole.
func install(ctx context.Context, micromamba, spec, dir string) error {
	partial := dir + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.RemoveAll(dir)); err != nil {
		return err
	}
	_, err := process.Output(ctx, micromamba,
		"create", "--yes", "--quiet", "--prefix", partial, "--override-channels", "--channel", "conda-forge", spec)
	if err != nil {
		return err
	}
	return errors.WithStack(os.Rename(partial, dir))
}

// lockCache names an entry of the cache, and keeps the tests of other packages out of it until unlock.
func lockCache(entry string) (path string, unlock func(), err error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", nil, errors.Wrap(err, "finding the cache directory")
	}
	path = filepath.Join(root, "berth", entry)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return "", nil, errors.WithStack(err)
	}
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return "", nil, errors.WithStack(err)
	}
	unlock = func() { _ = lock.Close() }
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		unlock()
		return "", nil, errors.Wrapf(err, "locking %s", lock.Name())
	}
	return path, unlock, nil
}
