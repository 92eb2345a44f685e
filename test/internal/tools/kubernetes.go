package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/process"
)

const kubernetesModule = "k8s.io/kubernetes"

// buildKubernetes compiles one program of a version such as 1.37.2, unless the cache has it.
func buildKubernetes(ctx context.Context, version, name string) (string, error) {
	dir, unlock, err := lockCache("kubernetes-" + version)
	if err != nil {
		return "", err
	}
	defer unlock()

	path := filepath.Join(dir, "bin", name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	fmt.Fprintf(os.Stderr, "building %s %s from source into %s, which takes several minutes\n", name, version, dir)
	module := filepath.Join(dir, "module")
	if err := writeModule(ctx, module, version); err != nil {
		return "", err
	}
	// A program that is not stamped reports the version v0.0.0.
	major, minor, _ := strings.Cut(releaseOf(version), ".")
	stamp := fmt.Sprintf("-s -w -X %[1]s.gitVersion=v%[2]s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s",
		"k8s.io/component-base/version", version, major, minor)
	partial := path + ".partial"
	_, err = process.Output(ctx, "go", "build", "-C", module, "-mod=mod", "-buildvcs=false", "-ldflags", stamp,
		"-o", partial, kubernetesModule+"/cmd/"+name)
	if err != nil {
		return "", err
	}
	return path, errors.WithStack(os.Rename(partial, path))
}

// writeModule makes dir a Go module that requires Kubernetes, which keeps that requirement out of Berth's go.mod.
// Nothing of it need be committed: Go selects the lowest versions that satisfy a go.mod, and checks them against its checksum database.
func writeModule(ctx context.Context, dir, version string) error {
	if err := startModule(dir, version); err != nil {
		return err
	}
	goMod, err := process.Output(ctx, "go", "list", "-C", dir, "-mod=mod", "-m", "-f", "{{.GoMod}}", kubernetesModule+"@v"+version)
	if err != nil {
		return err
	}
	described, err := process.Output(ctx, "go", "mod", "edit", "-json", strings.TrimSpace(goMod))
	if err != nil {
		return err
	}
	var upstream struct {
		Replace []struct{ Old, New struct{ Path string } }
	}
	if err := json.Unmarshal([]byte(described), &upstream); err != nil {
		return errors.Wrapf(err, "reading the go.mod of %s", kubernetesModule)
	}
	edit := []string{"mod", "edit", "-C", dir, "-module", "controlplane", "-require", kubernetesModule + "@v" + version}
	// Kubernetes takes its own libraries from folders that its module leaves out. Each is also published as a module.
	for _, replace := range upstream.Replace {
		if strings.HasPrefix(replace.New.Path, "./staging/") {
			edit = append(edit, "-replace", fmt.Sprintf("%[1]s=%[1]s@%s", replace.Old.Path, libraryVersion(version)))
		}
	}
	_, err = process.Output(ctx, "go", edit...)
	return err
}

// startModule writes the first go.mod. For the version whose libraries Berth uses, that is Berth's own, so that both
// select the same dependencies and Go's build cache already holds client-go, the API types and CEL.
// Any other version starts from nothing, since it might not compile with Berth's dependencies.
func startModule(dir, version string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	goMod, err := os.ReadFile(filepath.Join(root, "go.mod"))
	if err != nil {
		return errors.WithStack(err)
	}
	if !bytes.Contains(goMod, []byte("k8s.io/client-go "+libraryVersion(version)+"\n")) {
		goMod, _, _ = bytes.Cut(goMod, []byte("\nrequire"))
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(os.WriteFile(filepath.Join(dir, "go.mod"), goMod, 0o600))
}

// libraryVersion is v0.37.2 for Kubernetes 1.37.2.
func libraryVersion(version string) string { return "v0." + strings.TrimPrefix(version, "1.") }
