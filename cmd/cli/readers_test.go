package cli

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// busyLog is written without a pause, under a retention that removes something many times a second.
type busyLog struct {
	storageTest
	from   string
	keeper *store.Keeper
	state  *projector.State
	out    *store.Recording
}

// startBusyLog takes the URL of an external server, or none for an embedded one.
func (t storageTest) startBusyLog(url string, keptBytes int64, eventBytes int) *busyLog {
	dir, quiet := t.TempDir(), slog.New(slog.DiscardHandler)
	log, err := stream.Open(t.Context(), stream.Options{Dir: dir, Remote: stream.Remote{URL: url}, Logger: quiet})
	t.check(err)
	b := &busyLog{storageTest: t, from: url}
	if url == "" {
		b.from = dir
	}
	b.keeper = store.Open(log, store.Options{
		Dir: dir, Retention: store.Retention{MaxBytes: keptBytes}, Interval: 2 * time.Millisecond, Logger: quiet,
		Room: log.Room, Full: log.Full, Held: log.Held,
	})
	follower, err := b.keeper.Load(t.Context())
	t.check(err)
	b.keeper.SetLeading(true)
	b.state, b.out = follower.State(), store.NewRecording(log, follower.Position())
	settings := config.Default(scheduler.Registry{}.Catalog())
	t.check(b.add(&eventlog.Epoch{Identity: "test", Rules: 1, Mode: eventlog.ModeLive, Config: settings.Encode()}))
	t.check(b.add(&eventlog.Synced{}))

	stop, cancel := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		for op := eventlog.OpAdded; stop.Err() == nil; op = eventlog.OpChanged {
			if err := b.edit(op, eventBytes); err != nil {
				t.Error(err)
				return
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		writing.Wait()
		b.keeper.Close()
		t.check(log.Close())
	})
	b.awaitRemovals(1)
	return b
}

// edit changes the labels of another scheduler's pod, and logs any Checkpoint that waits.
func (b *busyLog) edit(op eventlog.Op, size int) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "busy", UID: "busy"}}
	pod.Spec.SchedulerName = "other"
	noise := make([]byte, size)
	_, _ = rand.Read(noise)
	pod.Labels = map[string]string{"noise": fmt.Sprintf("%x", noise)}
	raw, err := pod.Marshal()
	if err != nil {
		return err
	}
	ref := eventlog.Ref{Key: eventlog.Key{Namespace: pod.Namespace, Name: pod.Name}, UID: pod.UID}
	if err := b.add(&eventlog.Observed{Kind: eventlog.KindPod, Op: op, Ref: ref, Version: b.state.Seq(), Object: raw}); err != nil {
		return err
	}
	select {
	case checkpoint := <-b.keeper.Checkpoints():
		return b.add(checkpoint)
	case <-time.After(4 * time.Millisecond): // which paces the writer
		return nil
	}
}

func (b *busyLog) add(body eventlog.Body) error {
	ctx := context.Background() // the last append outlives the test's context
	e := eventlog.Event{Seq: b.state.Seq() + 1, Time: time.Now().UTC().Truncate(time.Microsecond), Body: body}
	if err := b.state.Apply(e); err != nil {
		return err
	}
	if err := b.out.Add(ctx, e); err != nil {
		return err
	}
	if err := b.out.Flush(ctx); err != nil {
		return err
	}
	b.keeper.Commit(b.out.Position(), b.state.TakeChanges())
	return nil
}

func (b *busyLog) await(what string, holds func(store.Status) bool) {
	b.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(b.keeper.Status()); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("timed out waiting for %s: %+v", what, b.keeper.Status())
		}
	}
}

func (b *busyLog) awaitRemovals(n uint64) {
	b.Helper()
	goal := b.keeper.Status().EarlyRemovals + n
	b.await("retention", func(s store.Status) bool { return s.EarlyRemovals >= goal })
}

func (t storageTest) serveNATS() string {
	nats, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true,
	})
	t.check(err)
	nats.Start()
	t.Cleanup(func() { nats.Shutdown(); nats.WaitForShutdown() })
	if !nats.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return nats.ClientURL()
}

func onBothServers(test *testing.T, run func(t storageTest, url string)) {
	test.Run("embedded", func(test *testing.T) { run(storageTest{test}, "") })
	test.Run("external", func(test *testing.T) { run(storageTest{test}, storageTest{test}.serveNATS()) })
}

func TestReadersOutlastRetention(test *testing.T) {
	onBothServers(test, func(t storageTest, url string) {
		log, file := t.startBusyLog(url, 40<<10, 500), filepath.Join(t.TempDir(), "out.bundle")
		rounds := 8
		if testing.Short() {
			rounds = 1
		}
		for range rounds {
			for _, args := range [][]string{
				{"backup", "--to", file, "--force"}, {"backup", "--to", "-"}, {"export", "--since", "1h", "--to", file, "--force"},
				{"verify"}, {"explain", "busy"}, {"log"}, {"log", "--pod", "busy", "-o", "json"},
				{"state"}, {"status"}, {"diff", "1h"}, {"replay"},
			} {
				var stdout, stderr bytes.Buffer
				a := &app{stdout: &stdout, stderr: &stderr}
				if status := a.execute(t.Context(), append([]string{"berth", "--from", log.from}, args...)); status != exitYes {
					t.Errorf("berth %v: status %d\n%.300q\n%s", args, status, &stdout, &stderr)
				}
			}
			t.berth(exitYes, "verifies", "verify", "--from", file)
			log.awaitRemovals(1)
		}
	})
}

// slowPipe takes its first bytes only when stall returns.
type slowPipe struct {
	taken bytes.Buffer
	stall func()
}

func (p *slowPipe) Write(data []byte) (int, error) {
	if p.taken.Len() == 0 {
		p.stall()
	}
	return p.taken.Write(data)
}

// Output that has gone down a pipe cannot be taken back, so retention has to wait.
func TestABackupThroughASlowPipeHoldsItsHistory(test *testing.T) {
	onBothServers(test, func(t storageTest, url string) {
		const kept = 8 << 20 // more than a reader fetches ahead
		log := t.startBusyLog(url, kept, 60_000)
		pipe := &slowPipe{stall: func() {
			stalled := log.keeper.Status().Snapshot.Seq
			log.await("the log to turn over", func(s store.Status) bool { return s.Oldest.Seq > stalled || s.LogBytes > 2*kept })
		}}
		var stderr bytes.Buffer
		a := &app{stdout: pipe, stderr: &stderr}
		if status := a.execute(t.Context(), []string{"berth", "backup", "--from", log.from, "--to", "-"}); status != exitYes {
			t.Fatalf("status %d: %s", status, &stderr)
		}
		file := filepath.Join(t.TempDir(), "piped.bundle")
		t.check(os.WriteFile(file, pipe.taken.Bytes(), 0o600))
		t.berth(exitYes, "verifies", "verify", "--from", file)
		log.awaitRemovals(1)
	})
}
