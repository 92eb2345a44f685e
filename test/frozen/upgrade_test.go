package frozen

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

// The release was killed with decisions open. Today's program takes over its data directory and its cluster.
func TestUpgradeOnTheDataDirectoryOfTheRelease(t *testing.T) {
	c := cluster.NewWith(t, cluster.Options{EtcdDir: unpack(t, "killed-etcd", t.TempDir())})
	dir := unpack(t, killedName, c.TempDir())
	// The corpus only grows older, and retention must not remove it.
	berth := c.StartBerth(cluster.BerthOptions{
		DataDir: dir, Config: "profiles: [{schedulerName: berth}]", Args: []string{"--retention-age", "876000h"},
	})

	for pod, node := range map[string]string{"open-0": "n3", "open-1": "n2", "preemptor": "n4"} {
		if got := c.WaitBound(pod); got != node {
			t.Errorf("%s is on %s, and the release had decided on %s", pod, got, node)
		}
	}
	c.WaitBound("empty-selector")
	newcomer := cluster.Pod("newcomer", "10m", "")
	newcomer.Spec.SchedulerName = "berth"
	c.Create(newcomer)
	c.WaitBound("newcomer")
	must(t, berth.Stop())

	log, err := stream.ReadDir(t.Context(), dir)
	must(t, err)
	defer log.Close()
	result, err := replay.Verify(t.Context(), log, replay.VerifyOptions{Anchors: anchorsOf(c.Pods())})
	must(t, err)
	if !result.OK {
		t.Fatalf("the log does not verify: %v", result.Problem)
	}
	if bound := len(anchorsOf(c.Pods())); result.Anchors.Matched == 0 || result.First > firstFrozenEvent(t) {
		t.Errorf("verified from event %d, and matched %d of %d bindings", result.First, result.Anchors.Matched, bound)
	}
	if got := revisionsOfDecisions(t, log); !slices.Equal(got, []uint32{1, scheduler.Rules}) {
		t.Errorf("the log has decisions of the revisions %v", got)
	}
	for _, pod := range []string{"open-0", "too-large", "empty-selector"} {
		if explained := berth.Log.Run("explain", pod, "-o", "json"); !strings.Contains(explained.Stdout, `"check": "matched"`) {
			t.Errorf("explain %s does not match the record:\n%s%s", pod, explained.Stdout, explained.Stderr)
		}
	}
}

func unpack(t *testing.T, name, dir string) string {
	t.Helper()
	_, err := process.Output(t.Context(), "tar", "-xzf", filepath.Join(corpusDir, name+".tar.gz"), "-C", dir)
	must(t, err)
	must(t, os.Chmod(dir, 0o700))
	return dir
}

func firstFrozenEvent(t *testing.T) uint64 {
	return openRecording(t, killedName).events(t)[0].Seq
}

func anchorsOf(pods []corev1.Pod) (anchors []replay.Anchor) {
	for i := range pods {
		if anchor, ok := replay.AnchorOf(&pods[i]); ok {
			anchors = append(anchors, anchor)
		}
	}
	return anchors
}

// revisionsOfDecisions lists the rules revisions under which the log has a decision, in order.
func revisionsOfDecisions(t *testing.T, log eventlog.Log) (revisions []uint32) {
	state, start, err := store.Oldest(t.Context(), log)
	must(t, err)
	epoch, _ := state.Epoch()
	for event, err := range eventlog.Events(t.Context(), log, start) {
		must(t, err)
		switch body := event.Body.(type) {
		case *eventlog.Epoch:
			epoch = body
		case *eventlog.Decision:
			revisions = append(revisions, epoch.Rules)
		}
	}
	return slices.Compact(revisions)
}
