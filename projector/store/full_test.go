package store

import (
	"bytes"
	"crypto/rand"
	"log/slog"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
)

// flood changes one claim again and again, each time by about size bytes that do not compress.
func (c *cluster) flood(namespace, manager string, edits, size int) {
	ref := eventlog.Ref{Key: eventlog.Key{Namespace: namespace, Name: "flood"}, UID: "flood"}
	for range edits {
		op := eventlog.OpAdded
		if c.state.Get(eventlog.KindPersistentVolumeClaim, ref.Key) != nil {
			op = eventlog.OpChanged
		}
		noise := make([]byte, size)
		_, _ = rand.Read(noise)
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{
			Namespace: ref.Namespace, Name: ref.Name, UID: ref.UID, Labels: map[string]string{"noise": string(noise)},
		}}
		raw, err := claim.Marshal()
		check(c.t, err)
		c.emit(&eventlog.Observed{Kind: eventlog.KindPersistentVolumeClaim, Op: op, Ref: ref, Manager: manager, Object: raw})
		c.flush()
	}
}

func TestEarlyRemovalNamesTheHeaviestWriter(t *testing.T) {
	var said bytes.Buffer
	_, c := leading(t, Options{Retention: Retention{MaxAge: 8 * time.Hour, MaxBytes: 1 << 20}})
	c.keeper.logger = slog.New(slog.NewTextHandler(&said, &slog.HandlerOptions{Level: slog.LevelWarn}))
	c.churn(12, time.Hour)
	if status := c.keeper.Status(); status.Oldest.Seq == 1 || status.EarlyRemovals > 0 || said.Len() > 0 {
		t.Fatalf("removal by age: %+v %s", status, &said)
	}

	for range 10 {
		c.flood("tenant", "operator", 20, 10_000)
		c.churn(1, 0)
	}
	status := c.keeper.Status()
	if status.EarlyRemovals == 0 || status.Heaviest.Share < 0.8 || status.Heaviest.Share > 1 {
		t.Errorf("%+v", status)
	}
	if !strings.Contains(said.String(), "namespace tenant, kind PersistentVolumeClaim, field manager operator") {
		t.Errorf("said: %s", &said)
	}
}

// A burst fills the log before any Checkpoint is in it, and while a decision is open.
func TestAFullLogMakesRoomWithoutACheckpoint(t *testing.T) {
	dir := t.TempDir()
	log, err := stream.Open(t.Context(), stream.Options{Dir: dir, MaxBytes: 2 << 20, Logger: quiet})
	check(t, err)
	t.Cleanup(func() { check(t, log.Close()) })
	c := newCluster(t, log, 1)
	c.lead(log, Options{Dir: dir, Room: log.Room, Full: log.Full})
	c.begin()
	stuck := c.newPod("stuck")
	c.advance(stuck)
	c.advance(stuck)

	floodDuringUpkeep(t, c, 80, 50_000)
	first := oldest(t, log)
	if first.Seq <= stuck.decision || c.state.Seq()-first.Seq < 20 {
		t.Errorf("the log holds the events %d to %d", first.Seq, c.state.Seq())
	}
	wantDigests(t, log, c.digests, first.Seq, End)
}

func floodDuringUpkeep(t *testing.T, c *cluster, changes, size int) {
	start := c.now
	written := make(chan struct{})
	go func() {
		defer close(written)
		c.flood("tenant", "operator", changes, size)
	}()
	eventually(t, func() bool {
		select {
		case <-written:
			return true
		default:
			c.keeper.round(t.Context(), start)
			return false
		}
	})
}

func TestAFullLogMakesRoomPastADamagedFrame(t *testing.T) {
	dir := t.TempDir()
	archive := t.TempDir()
	log, err := stream.Open(t.Context(), stream.Options{Dir: dir, MaxBytes: 24 << 20, Logger: quiet})
	check(t, err)
	t.Cleanup(func() { check(t, log.Close()) })
	c := newCluster(t, log, 1)
	c.lead(log, Options{Dir: dir, Room: log.Room, Full: log.Full, Retention: Retention{ArchiveDir: archive}})
	c.begin()
	c.flush()
	frame, err := log.Frame(t.Context(), 1)
	check(t, err)
	c.flood("tenant", "operator", 22, 400_000) // This fills the server's first file.
	damaged := alter(t, dir, frame)

	floodDuringUpkeep(t, c, 70, 400_000)
	wantKept(t, archive, damaged)
	wantDigests(t, log, c.digests, oldest(t, log).Seq, End)
}
