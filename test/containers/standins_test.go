//go:build containers

package containers

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

const (
	standInGoRoot  = "/usr/local/go"
	standInModules = "/go/pkg/mod"
)

var (
	baseImageLine = regexp.MustCompile(`(?m)^FROM (?:--\S+ )*(\S+)`)
	libraryPath   = regexp.MustCompile(`(/\S+) \(0x`)
)

// makeStandIns gives podman a local image under the name of each public one that the Dockerfile or the compose file uses.
func makeStandIns(t *testing.T, s *stack) {
	for _, line := range baseImageLine.FindAllStringSubmatch(readFile(t, filepath.Join(s.root, "Dockerfile")), -1) {
		makeStandIn(t, s, line[1], "")
	}
	for _, service := range s.services {
		if service.Build == nil {
			makeStandIn(t, s, service.Image, localProgram(t, s, service.Entrypoint[0]))
		}
	}
}

func localProgram(t *testing.T, s *stack, name string) string {
	if name != "nats-server" {
		return find(s.ctx, t, name)
	}
	built, err := tools.Build(s.ctx, "./test/internal/natsserver", t.TempDir())
	check(t, err)
	renamed := filepath.Join(filepath.Dir(built), name)
	check(t, os.Rename(built, renamed))
	return renamed
}

// makeStandIn makes an image that holds program, if there is one. As in the real images, only Go's and Alpine's have a shell,
// and distroless has no C library, so a Berth that is not linked statically would not start.
func makeStandIn(t *testing.T, s *stack, image, program string) {
	root := filepath.Join(t.TempDir(), "root")
	for _, dir := range []string{"", "bin", "etc", "tmp"} {
		makeDir(t, filepath.Join(root, dir))
	}
	check(t, os.Chmod(filepath.Join(root, "tmp"), 0o777|os.ModeSticky))
	writeFile(t, filepath.Join(root, "etc/passwd"), "root:x:0:0::/root:\nnonroot:x:65532:65532::/home/nonroot:\n")
	if program != "" {
		copyProgram(t, s, program, root)
	}
	isGo := strings.HasPrefix(image, "golang:")
	if isGo || strings.HasSuffix(image, "-alpine") {
		busybox, err := exec.LookPath("busybox")
		check(t, err)
		copyProgram(t, s, busybox, root)
		output(s.ctx, t, "chroot", root, "/bin/busybox", "--install", "-s", "/bin")
	}

	archive := root + ".tar"
	output(s.ctx, t, "tar", "--create", "--file", archive, "--directory", root, ".")
	args := []string{"import", "--change", "ENV PATH=/bin:/usr/local/bin:" + standInGoRoot + "/bin"}
	if isGo {
		args = append(args, "--change", "ENV GOMODCACHE="+standInModules, "--change", "ENV GOPROXY=off")
	}
	output(s.ctx, t, "podman", append(args, archive, fullImageName(image))...)
}

// copyProgram puts a program in root's /bin, and its shared libraries where it looks for them.
func copyProgram(t *testing.T, s *stack, program, root string) {
	output(s.ctx, t, "cp", "--dereference", program, filepath.Join(root, "bin"))
	// For a static program ldd fails. The shell's list is for the loader, which ldd leaves out if a program needs nothing else.
	libraries, err := process.Run(s.ctx, "ldd", program, "/bin/sh")
	check(t, err)
	for _, match := range libraryPath.FindAllStringSubmatch(libraries.Stdout, -1) {
		output(s.ctx, t, "cp", "--dereference", "--parents", match[1], root)
	}
}

// fullImageName is what Docker's API takes an image's name to mean.
func fullImageName(image string) string {
	if strings.Contains(image, "/") {
		return image
	}
	return "docker.io/library/" + image
}
