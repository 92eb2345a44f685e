//go:build containers

package containers

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

// timeLimit allows for a first build, which compiles every dependency. It takes the place of go test's own limit,
// which would end the test without removing its containers.
const timeLimit = time.Hour

func TestMain(m *testing.M) {
	if podmanDir() != "" {
		os.Exit(m.Run())
	}
	found, err := dockerAnswers(context.Background())
	if err == nil && found {
		os.Exit(m.Run())
	}
	if err == nil {
		err = rerunInNamespaces(context.Background())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// dockerAnswers asks the engine that `docker compose` would use.
func dockerAnswers(ctx context.Context) (bool, error) {
	compose, err := tools.Find(ctx, "docker-compose")
	if err != nil {
		return false, err
	}
	result, err := process.Run(ctx, compose, "ls")
	if err == nil && result.Code != 0 {
		fmt.Printf("Using podman and stand-in images, since no Docker engine answers: %s\n", strings.TrimSpace(result.Stderr))
	}
	return result.Code == 0, err
}

func TestInContainers(t *testing.T) {
	// Ctrl-C fails the current step, so that the cleanups run.
	ctx, stopListening := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	t.Cleanup(stopListening)
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	t.Cleanup(cancel)

	build := buildWithDocker
	if podmanDir() != "" {
		startPodman(ctx, t)
		build = buildWithPodman
	}
	s := newStack(ctx, t)

	for _, step := range []struct {
		name string
		run  func(*testing.T, *stack)
		// needed is set if the later steps cannot pass without this one.
		needed bool
	}{
		{name: "the Dockerfile builds", run: build, needed: true},
		{name: "the sample pods are bound", run: bindsTheSamples, needed: true},
		{name: "explain and verify work through exec", run: explainsAndVerifies},
		{name: "the page opens", run: opensThePage},
		{name: "the log survives down and up", run: survivesDownAndUp},
		{name: "the image runs as the chart's pod", run: runsAsTheChartsPod},
		{name: "the image keeps no log outside a volume", run: refusesToRunWithoutAVolume},
	} {
		passed := t.Run(step.name, func(t *testing.T) { step.run(t, s) })
		if step.needed && !passed || ctx.Err() != nil {
			return
		}
	}
}

func buildWithDocker(t *testing.T, s *stack) {
	s.compose(t, "build")
	s.compose(t, "pull", "--ignore-buildable", "--policy=missing")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func find(ctx context.Context, t *testing.T, program string) string {
	t.Helper()
	path, err := tools.Find(ctx, program)
	check(t, err)
	return path
}

// output runs a command that must succeed.
func output(ctx context.Context, t *testing.T, program string, args ...string) string {
	t.Helper()
	text, err := process.Output(ctx, program, args...)
	check(t, err)
	return text
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

// writeFile makes a file that a container's user can read, whatever the umask. The test's private folder keeps others out.
func writeFile(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o644))
	check(t, os.Chmod(path, 0o644))
}

// makeDir makes a folder that a container's user can enter, whatever the umask.
func makeDir(t *testing.T, path string) {
	t.Helper()
	check(t, os.MkdirAll(path, 0o755))
	check(t, os.Chmod(path, 0o755))
}
