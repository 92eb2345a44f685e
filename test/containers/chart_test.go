//go:build containers

package containers

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

const chartNamespace = "berth-system"

// release is the chart with its default values, as `helm template` prints it.
type release struct {
	set        *appsv1.StatefulSet
	configMaps map[string]*corev1.ConfigMap
}

// installChart creates the chart's objects for their service account and roles. No controller makes a pod of them.
func installChart(t *testing.T, s *stack) release {
	manifests := output(s.ctx, t, find(s.ctx, t, "helm"), "template", "berth", filepath.Join(s.root, "deploy/berth"),
		"--namespace", chartNamespace, "--set", "image.repository="+s.builtImage("berth"), "--set", "image.tag=latest")
	s.apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+chartNamespace+"}}")
	s.apply(t, manifests)

	objects, err := cluster.Decode(manifests)
	check(t, err)
	r := release{configMaps: map[string]*corev1.ConfigMap{}}
	for _, object := range objects {
		switch object := object.(type) {
		case *appsv1.StatefulSet:
			r.set = object
		case *corev1.ConfigMap:
			r.configMaps[object.Name] = object
		}
	}
	return r
}

func runsAsTheChartsPod(t *testing.T, s *stack) {
	// Both serve the scheduler name berth.
	s.compose(t, "stop", stopTimeout, "ui", "sealer", "berth")
	r := installChart(t, s)
	container := r.set.Spec.Template.Spec.Containers[0]
	s.addFile(t, podAsComposeFile(t, s, r))
	s.compose(t, "run", "--rm", "-T", volumeService)

	s.up(t, podService)
	waitForProbes(t, s, container)
	checkConfinement(t, s)
	node := s.schedule(t, "by-the-chart")
	checkExplains(t, s, podService, "by-the-chart", node)
	before := verify(t, s, podService)
	if logs := s.compose(t, "logs", podService); strings.Contains(logs, "is forbidden") {
		t.Errorf("the chart's roles lack something that Berth asked for:\n%s", logs)
	}

	// Berth is the container's first process, which gets no signal that it does not ask for.
	s.compose(t, "stop", stopTimeout, podService)
	if code := s.compose(t, "ps", "--all", "--format={{.ExitCode}}", podService); strings.TrimSpace(code) != "0" {
		t.Errorf("Berth answered SIGTERM with exit status %s", code)
	}
	s.compose(t, "rm", "--force", podService)
	s.up(t, podService)
	waitForProbes(t, s, container)
	s.schedule(t, "after-a-restart")
	verify(t, s, podService, "--head", before.Head)
}

// waitForProbes asks from outside the container, as a kubelet does.
func waitForProbes(t *testing.T, s *stack, container corev1.Container) {
	t.Helper()
	published := container.Ports[0]
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		get := probe.HTTPGet
		if get.Port.StrVal != published.Name && get.Port.IntVal != published.ContainerPort {
			t.Fatalf("the probe of %s asks the port %s, which the container does not have", get.Path, &get.Port)
		}
		url := strings.ToLower(string(get.Scheme)) + "://" + s.addresses[podService] + get.Path
		check(t, cluster.Poll(s.ctx, func() error { return process.Probe(s.ctx, url) }))
	}
}

// checkConfinement asks the kernel, so that the test cannot pass on an engine that ignores a setting.
func checkConfinement(t *testing.T, s *stack) {
	t.Helper()
	facts := s.compose(t, "run", "--rm", "-T", "--no-deps", inspectService)
	for want, pattern := range map[string]string{
		"is the first process":     `^Name:\s+berth$`,
		"runs as user 65532":       `^Uid:\s+65532\s`,
		"runs as group 65532":      `^Gid:\s+65532\s`,
		"can have no capabilities": `^CapBnd:\s+0+$`,
		"can gain no privileges":   `^NoNewPrivs:\s+1$`,
		"has a seccomp filter":     `^Seccomp:\s+2$`,
		"has a read-only root":     `^\S+ / \S+ ro,`,
	} {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(facts) {
			t.Errorf("it is not so that Berth %s", want)
		}
	}
	if t.Failed() {
		t.Fatal(facts)
	}
}
