//go:build containers

package containers

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

// stopTimeout is the time between SIGTERM and SIGKILL. Unless it is given, podman allows none.
const stopTimeout = "--timeout=30"

// stack is docker-compose.yml under a project name, ports and host folder of its own,
// so that it can run beside a developer's `docker compose up`.
type stack struct {
	ctx     context.Context
	root    string
	project string
	// hostDir takes the place of deploy/dev, and receives the kubeconfig and the tokens.
	hostDir string
	// services are as docker-compose.yml has them.
	services map[string]service
	// addresses has each service's published port.
	addresses map[string]string

	program string
	flags   []string
}

// service is a part of what `docker-compose config` prints.
type service struct {
	Image      string
	Entrypoint []string
	Build      *struct{ Context, Target string }
	Ports      []struct{ Target int }
	Volumes    []struct {
		Type, Target string
		ReadOnly     bool `json:"read_only"`
	}
}

func newStack(ctx context.Context, t *testing.T) *stack {
	root, err := tools.Root()
	check(t, err)
	s := &stack{
		ctx: ctx, root: root, project: "berth-test-" + strings.ToLower(rand.Text()[:8]), hostDir: t.TempDir(),
		addresses: map[string]string{}, program: find(ctx, t, "docker-compose"),
	}
	s.flags = []string{"--project-name", s.project, "--progress=plain", "--file", filepath.Join(root, "docker-compose.yml")}
	var config struct{ Services map[string]service }
	check(t, json.Unmarshal([]byte(s.compose(t, "config", "--format=json")), &config))
	s.services = config.Services
	s.addFile(t, s.separation(t))
	t.Cleanup(func() { s.remove(t) })
	return s
}

// separation is a compose file that moves each published port to a free one, and each host folder that is written to hostDir.
func (s *stack) separation(t *testing.T) string {
	var file strings.Builder
	file.WriteString("services:\n")
	for name, service := range s.services {
		var ports, volumes []string
		for _, port := range service.Ports {
			ports = append(ports, s.publish(t, name, port.Target))
		}
		for _, volume := range service.Volumes {
			if volume.Type == "bind" && !volume.ReadOnly {
				volumes = append(volumes, s.hostDir+":"+volume.Target)
			}
		}
		// Compose merges volumes by their target, but would add these ports to the file's own.
		fmt.Fprintf(&file, "  %s:\n    ports: !override [%s]\n    volumes: [%s]\n", name, quoteAll(ports), quoteAll(volumes))
	}
	return file.String()
}

func quoteAll(words []string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, fmt.Sprintf("%q", word))
	}
	return strings.Join(quoted, ", ")
}

// publish picks a loopback address for a service's port, and returns the entry for `ports`.
func (s *stack) publish(t *testing.T, name string, port int) string {
	address, err := process.FreeAddr()
	check(t, err)
	s.addresses[name] = address
	return fmt.Sprintf("%s:%d", address, port)
}

// addFile lays a compose file over those that the stack has.
func (s *stack) addFile(t *testing.T, text string) {
	path := filepath.Join(s.hostDir, fmt.Sprintf("compose-%d.yml", len(s.flags)))
	writeFile(t, path, text)
	s.flags = append(s.flags, "--file", path)
}

// builtImage is the name that Compose gives a service's image.
func (s *stack) builtImage(service string) string { return s.project + "-" + service }

func (s *stack) remove(t *testing.T) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), cluster.Patience)
	defer cancel()
	if t.Failed() {
		for _, args := range [][]string{{"ps", "--all"}, {"logs", "--tail=20"}} {
			result, _ := process.Run(ctx, s.program, slices.Concat(s.flags, args)...)
			t.Log(result.Stdout, result.Stderr)
		}
	}
	down := []string{"down", "--volumes", "--remove-orphans", "--timeout=0"}
	// podman's whole store is deleted later, and it can fail when Compose removes images that share layers all at once.
	if podmanDir() == "" {
		down = append(down, "--rmi=local")
	}
	_, err := process.Output(ctx, s.program, slices.Concat(s.flags, down)...)
	if err != nil {
		t.Error(err)
	}
}

// compose runs a docker-compose command that must succeed.
func (s *stack) compose(t *testing.T, args ...string) string {
	t.Helper()
	return output(s.ctx, t, s.program, slices.Concat(s.flags, args)...)
}

// up starts the services that are named, or all.
func (s *stack) up(t *testing.T, services ...string) {
	t.Helper()
	s.compose(t, append([]string{"up", "--detach", "--no-build", "--pull=never"}, services...)...)
}

// berth runs a command of berth in a service's container.
func (s *stack) berth(t *testing.T, service string, args ...string) string {
	t.Helper()
	return s.compose(t, append([]string{"exec", "-T", service, "berth"}, args...)...)
}

// kubectl runs on the host, with the kubeconfig that the stack wrote for it.
func (s *stack) kubectl(args ...string) (string, error) {
	kubectl, err := tools.Find(s.ctx, "kubectl")
	if err != nil {
		return "", err
	}
	flags := []string{"--kubeconfig", filepath.Join(s.hostDir, "kubeconfig"), "--server=https://" + s.addresses["kube-apiserver"], "--cache-dir="}
	return process.Output(s.ctx, kubectl, append(flags, args...)...)
}

// apply creates the objects of a manifest, waiting for the API server if need be.
func (s *stack) apply(t *testing.T, manifest string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "manifest.yaml")
	writeFile(t, file, manifest)
	check(t, cluster.Poll(s.ctx, func() error {
		_, err := s.kubectl("apply", "--server-side", "--filename", file)
		return err
	}))
}

// waitBound returns the node of a pod in the default namespace.
func (s *stack) waitBound(t *testing.T, pod string) (node string) {
	t.Helper()
	check(t, cluster.Poll(s.ctx, func() (err error) {
		node, err = s.kubectl("get", "pod", pod, "--output=jsonpath={.spec.nodeName}")
		if err == nil && node == "" {
			return errors.Newf("the pod %s is not bound", pod)
		}
		return err
	}))
	return node
}

// schedule creates a small pod for Berth, and returns its node.
func (s *stack) schedule(t *testing.T, pod string) string {
	t.Helper()
	s.apply(t, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {schedulerName: berth, containers: [{name: main, image: app}]}}", pod))
	return s.waitBound(t, pod)
}
