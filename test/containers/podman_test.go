//go:build containers

package containers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

const (
	podmanDirVariable = "BERTH_PODMAN_DIR"
	debianPackages    = "podman runc netavark aardvark-dns iptables iproute2 busybox-static"

	// enterNamespaces hides the locks and the state of any other podman on this machine, then runs its arguments.
	// The shell stays as the first process, which has to collect podman's orphans.
	enterNamespaces = `set -e
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
ip link set lo up
"$@"
exit`

	containersConf = `
[containers]
log_driver = "k8s-file"
# podman's own limits are higher than a machine that is itself a container may allow.
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
[network]
network_backend = "netavark"
network_config_dir = "/run/networks"
`
	storageConf = `
[storage]
driver = "overlay"
runroot = "/run/storage"
graphroot = %q
`
)

// podmanDir is where podman keeps its images and volumes. It is empty except in the run that rerunInNamespaces starts.
func podmanDir() string { return os.Getenv(podmanDirVariable) }

// rerunInNamespaces runs this test again with a network, mounts and process IDs of its own.
// However that run ends, the kernel then removes its bridges, firewall rules, mounts and containers.
func rerunInNamespaces(ctx context.Context) (err error) {
	if err := checkPodman(); err != nil {
		return err
	}
	if err := fetchAll(ctx); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "berth-podman-")
	if err != nil {
		return errors.WithStack(err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	unshare, err := process.Tether(dir, "unshare")
	if err != nil {
		return err
	}

	// The inner run gets Ctrl-C too. This one must outlast it, to remove the folder.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	args := []string{"--net", "--mount", "--pid", "--mount-proc", "--kill-child", "sh", "-c", enterNamespaces, "sh"}
	inner := exec.CommandContext(ctx, unshare, append(args, os.Args...)...)
	inner.Env = append(os.Environ(), podmanDirVariable+"="+dir)
	inner.Stdout, inner.Stderr = os.Stdout, os.Stderr
	return errors.Wrap(inner.Run(), "the run with podman")
}

func checkPodman() error {
	if os.Geteuid() != 0 {
		return errors.New("start a Docker engine, or run this test as root so that it can use podman")
	}
	for _, program := range []string{"podman", "runc", "iptables", "ip", "unshare", "busybox"} {
		if _, err := exec.LookPath(program); err != nil {
			return errors.Wrapf(err, "start a Docker engine, or install Debian's %s", debianPackages)
		}
	}
	return nil
}

// fetchAll downloads what the test needs while there is still a network.
func fetchAll(ctx context.Context) error {
	for _, program := range []string{"etcd", "kube-apiserver", "kubectl", "helm"} {
		if _, err := tools.Find(ctx, program); err != nil {
			return err
		}
	}
	_, err := process.Output(ctx, "go", "mod", "download")
	return err
}

// startPodman serves Docker's API on an empty store, and points docker-compose at it.
func startPodman(ctx context.Context, t *testing.T) {
	dir := podmanDir()
	for variable, text := range map[string]string{
		"CONTAINERS_CONF":         containersConf,
		"CONTAINERS_STORAGE_CONF": fmt.Sprintf(storageConf, filepath.Join(dir, "storage")),
	} {
		file := filepath.Join(dir, strings.ToLower(variable))
		writeFile(t, file, text)
		t.Setenv(variable, file)
	}
	socket := "unix://" + filepath.Join(dir, "podman.sock")
	t.Setenv("DOCKER_HOST", socket)
	t.Setenv("DOCKER_CONTEXT", "")

	service, err := process.Start(process.Spec{
		Path: "podman", Args: []string{"system", "service", "--time=0", socket}, LogFile: filepath.Join(dir, "podman.log"),
	})
	check(t, err)
	t.Cleanup(service.Kill)
	compose := find(ctx, t, "docker-compose")
	check(t, cluster.Poll(ctx, func() error {
		_, err := process.Output(ctx, compose, "ls")
		return errors.Wrapf(err, "podman's output ends:\n%s", service.Tail(10))
	}))
}

// buildWithPodman builds what `docker compose build` would. The stand-in for Go's image is empty,
// so this machine's toolchain and modules are mounted into each step.
func buildWithPodman(t *testing.T, s *stack) {
	makeStandIns(t, s)
	goRoot := strings.TrimSpace(output(s.ctx, t, "go", "env", "GOROOT"))
	modules := strings.TrimSpace(output(s.ctx, t, "go", "env", "GOMODCACHE"))
	scratch := scratchWithBuildCache(t)
	for name, service := range s.services {
		if service.Build == nil {
			continue
		}
		output(s.ctx, t, "env", "TMPDIR="+scratch, "podman", "build", "--pull=never", "--layers",
			"--volume", goRoot+":"+standInGoRoot+":ro", "--volume", modules+":"+standInModules+":ro",
			"--target", service.Build.Target, "--tag", fullImageName(s.builtImage(name)), service.Build.Context)
	}
}

// scratchWithBuildCache returns a TMPDIR for podman, which keeps the Dockerfile's cache mount there.
// That part is a link into the user's cache directory, and is the one thing that outlasts the test.
func scratchWithBuildCache(t *testing.T) string {
	userCache, err := os.UserCacheDir()
	check(t, err)
	cache := filepath.Join(userCache, "berth", "containers")
	check(t, os.MkdirAll(cache, 0o700))
	scratch := filepath.Join(podmanDir(), "scratch")
	makeDir(t, scratch)
	// podman 4.3 uses the first name, and later releases add the user's ID.
	for _, name := range []string{"buildah-cache", "buildah-cache-0"} {
		check(t, os.Symlink(cache, filepath.Join(scratch, name)))
	}
	return scratch
}
