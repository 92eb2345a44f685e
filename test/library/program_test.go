package library

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/live"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestMain(m *testing.M) { cluster.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// program is Berth inside the test's own process. Its log is verified with its own plugins when the test ends.
type program struct {
	live.Options
	t    *testing.T
	stop func()
}

func newProgram(t *testing.T, c *cluster.Cluster, registry scheduler.Registry, fields string) *program {
	t.Helper()
	text, err := cluster.SchedulerConfig(fields, c.Kubeconfig)
	must(t, err)
	cfg, err := config.Load(config.Source{File: c.WriteFile("berth.yaml", text)}, registry.Catalog())
	must(t, err)
	logger := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	p := &program{t: t, Options: live.Options{
		Client: c.Client, Registry: registry, Config: cfg, Logger: logger,
		Storage: stream.Options{Dir: filepath.Join(c.TempDir(), "data"), Logger: logger},
	}}
	t.Cleanup(func() {
		p.stop()
		p.verify()
	})
	return p
}

func (p *program) start() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := live.Run(ctx, p.Options); err != nil {
			p.t.Errorf("Run: %v", err)
		}
	})
	p.stop = func() {
		cancel()
		running.Wait()
	}
}

func (p *program) verify() {
	log, err := stream.ReadDir(context.Background(), p.Storage.Dir)
	must(p.t, err)
	defer log.Close()
	result, err := replay.Verify(context.Background(), log, replay.VerifyOptions{Core: scheduler.Options{Registry: p.Registry}})
	must(p.t, err)
	if !result.OK || result.Decisions == 0 {
		p.t.Errorf("verified %d decisions, and found: %v", result.Decisions, result.Problem)
	}
}

// logged returns the acknowledged events of one type for which keep is true.
func logged[T eventlog.Body](dir string, keep func(T) bool) (found []eventlog.Event, _ error) {
	log, err := stream.ReadDir(context.Background(), dir)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	for e, err := range eventlog.Events(context.Background(), log, eventlog.Position{}) {
		if err != nil {
			return nil, err
		}
		if body, ok := e.Body.(T); ok && keep(body) {
			found = append(found, e)
		}
	}
	return found, nil
}

func waitLogged[T eventlog.Body](c *cluster.Cluster, dir, what string, keep func(T) bool) (found []eventlog.Event) {
	c.Eventually(func() (err error) {
		if found, err = logged(dir, keep); err == nil && len(found) == 0 {
			return errors.Newf("the log lacks %s", what)
		}
		return err
	})
	return found
}

func annotated[T interface{ SetAnnotations(map[string]string) }](object T, key, value string) T {
	object.SetAnnotations(map[string]string{key: value})
	return object
}

// secretive gives a pod what the log never holds, so that whoever sees it has the untrimmed pod.
func secretive(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "TOKEN", Value: "not-for-the-log"}}
	return pod
}

func isWhole(pod *corev1.Pod) bool {
	return len(pod.Spec.Containers) > 0 && len(pod.Spec.Containers[0].Env) > 0
}

func urgent(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.PriorityClassName = "urgent"
	return pod
}

func on(node string, pod *corev1.Pod) *corev1.Pod {
	pod.Spec.NodeName = node
	return pod
}

func wantBound(t *testing.T, c *cluster.Cluster, pod, node string) {
	t.Helper()
	if got := c.WaitBound(pod); got != node {
		t.Fatalf("%s is on %s, want %s", pod, got, node)
	}
}

func waitEvicted(c *cluster.Cluster, name string) {
	c.Delete(c.WaitPod(name, "being evicted", func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }))
}
