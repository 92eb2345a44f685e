package cli

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
)

// storageTest runs commands against logs that it writes as a scheduler would.
type storageTest struct{ *testing.T }

func (t storageTest) check(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// berth returns standard output, and fails unless the status is as given and the output holds want.
func (t storageTest) berth(status int, want string, args ...string) []byte {
	t.Helper()
	var stdout, stderr bytes.Buffer
	a := &app{stdout: &stdout, stderr: &stderr}
	if got := a.execute(t.Context(), append([]string{"berth"}, args...)); got != status || !strings.Contains(stdout.String()+stderr.String(), want) {
		t.Fatalf("berth %v: status %d, want %d and %q:\n%.2000s%s", args, got, status, want, &stdout, &stderr)
	}
	return stdout.Bytes()
}

// write starts a writer that logs an Epoch and 99 Ticks, with snapshots, and returns its log, still open.
func (t storageTest) write(options stream.Options) *stream.Stream {
	t.Helper()
	ctx := t.Context()
	options.Logger = slog.New(slog.DiscardHandler)
	log, err := stream.Open(ctx, options)
	t.check(err)
	t.Cleanup(func() { t.check(log.Close()) })
	keeper := store.Open(log, store.Options{Dir: options.Dir, Logger: options.Logger})
	defer keeper.Close()
	f, err := keeper.Load(ctx)
	t.check(err)
	state, out := f.State(), store.NewRecording(log, f.Position())
	out.SnapshotEvery = 30
	var body eventlog.Body = &eventlog.Epoch{Identity: "test", Rules: 1, Mode: eventlog.ModeLive, Break: log.Break(f.Position())}
	for range 100 {
		e := eventlog.Event{Seq: state.Seq() + 1, Time: time.Now().Truncate(time.Microsecond), Body: body}
		t.check(state.Apply(e))
		t.check(out.Add(ctx, e))
		t.check(out.Flush(ctx))
		keeper.Commit(out.Position(), state.TakeChanges())
		checkpoint, err := out.Checkpoint(ctx, state)
		if t.check(err); checkpoint != nil {
			body = checkpoint
		} else {
			body = &eventlog.Tick{}
		}
	}
	return log
}

type statusSummary struct {
	Oldest, Newest store.Moment
	Digest         string
	Head           struct{ Hash string }
}

func (t storageTest) status(args ...string) (s statusSummary) {
	t.Helper()
	t.check(json.Unmarshal(t.berth(exitYes, "", append([]string{"status", "-o", "json"}, args...)...), &s))
	return s
}

func TestBackupAndRestore(test *testing.T) {
	t := storageTest{test}
	dir, file := t.TempDir(), filepath.Join(t.TempDir(), "backup.bundle")
	log := t.write(stream.Options{Dir: dir})
	t.berth(exitYes, "Wrote 100 events", "backup", "--from", dir, "--to", file)
	t.berth(exitUnknown, "--force", "backup", "--from", dir, "--to", file)
	piped := t.berth(exitYes, "Wrote 100 events", "backup", "--from", dir, "--to", "-")
	saved, err := os.ReadFile(file)
	if t.check(err); !bytes.Equal(piped, saved) {
		t.Error("standard output is not just the bundle")
	}
	before := t.status("--from", dir)
	t.berth(exitUnknown, "in use by another berth", "restore", file, "--data-dir", dir, "--force")
	t.check(log.Close())

	// The cache is now ahead of the backup.
	t.check(t.write(stream.Options{Dir: dir}).Close())
	t.berth(exitUnknown, "has a log already", "restore", file, "--data-dir", dir)
	t.check(os.WriteFile(file+".cut", saved[:len(saved)/2], 0o600))
	t.berth(exitUnknown, "cut short", "restore", file+".cut", "--data-dir", dir, "--force")
	t.berth(exitYes, "The former log is kept", "restore", file, "--data-dir", dir, "--force")
	if after := t.status("--from", dir); after != before || t.status("--from", file) != before {
		t.Errorf("restored %+v, want %+v", after, before)
	}
	t.write(stream.Options{Dir: dir})
	t.berth(exitYes, "restored from a backup that ends at event 100", "status", "--from", dir)
}

func TestExportedRangeCanBeRestored(test *testing.T) {
	t := storageTest{test}
	dir, file, restored := t.TempDir(), filepath.Join(t.TempDir(), "incident.bundle"), t.TempDir()
	t.write(stream.Options{Dir: dir})
	t.berth(exitUnknown, "which holds event 1 (", "export", "--from", dir, "--since", "500", "--to", file)
	t.berth(exitYes, `"events": 31`, "export", "--from", dir, "--since", "40", "--until", "70", "--to", file, "-o", "json")
	t.berth(exitYes, "Restored", "restore", file, "--data-dir", restored)
	t.check(t.write(stream.Options{Dir: restored}).Close())
	if s := t.status("--from", restored); s.Oldest.Seq != 39 || s.Newest.Seq != 170 {
		t.Errorf("%+v", s)
	}
}

func TestRepairOfADataDirectory(test *testing.T) {
	t := storageTest{test}
	dir := t.TempDir()
	t.berth(exitUnknown, "there is no log", "repair", "--data-dir", dir)
	t.check(t.write(stream.Options{Dir: dir}).Close())
	t.berth(exitUnknown, "no damage was found", "repair", "--data-dir", dir)

	block := filepath.Join(dir, "log/jetstream/$G/streams/BERTH/msgs/1.blk")
	t.check(os.Truncate(block, 7000))
	t.berth(exitUnknown, "berth repair", "status", "--from", dir)
	var done replacement
	t.check(json.Unmarshal(t.berth(exitYes, "the log is damaged at frame", "repair", "--data-dir", dir, "-o", "json"), &done))
	t.berth(exitUnknown, "berth export --until", "export", "--from", done.Aside, "--to", "-")
	t.berth(exitYes, "Wrote 20 events", "export", "--from", done.Aside, "--until", "20", "--to", "-")

	t.berth(exitYes, "none yet", "status", "--from", dir)
	t.write(stream.Options{Dir: dir})
	t.berth(exitYes, done.Break, "status", "--from", dir)
}

func TestRestoreAndRepairOnExternalNATS(test *testing.T) {
	t := storageTest{test}
	serve := func() string {
		s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
		t.check(err)
		s.Start()
		t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
		if !s.ReadyForConnections(time.Minute) {
			t.Fatal("NATS did not start")
		}
		return s.ClientURL()
	}
	url, dir, file := serve(), t.TempDir(), filepath.Join(t.TempDir(), "backup.bundle")
	t.check(t.write(stream.Options{Dir: dir, Remote: stream.Remote{URL: url}}).Close())
	t.berth(exitUnknown, "external NATS", "status", "--from", dir)
	t.berth(exitYes, "Wrote 100 events", "backup", "--from", url, "--to", file)
	t.berth(exitUnknown, "not in use", "restore", file, "--nats-url", url)
	t.berth(exitYes, "Restored", "restore", file, "--nats-url", url, "--nats-stream", "COPY")
	if copied, want := t.status("--from", url, "--nats-stream", "COPY"), t.status("--from", url); copied != want {
		t.Errorf("restored %+v, want %+v", copied, want)
	}
	t.berth(exitUnknown, "--new-stream", "repair", "--nats-url", url, "--reason", "drill")
	t.berth(exitYes, "sound up to event 100", "repair", "--nats-url", url, "--reason", "drill", "--new-stream", "NEXT")

	// The servers are lost, and the scheduler's directory remembers what they held.
	fresh := stream.Options{Dir: dir, Remote: stream.Remote{URL: serve()}}
	if _, err := stream.Open(t.Context(), fresh); err == nil {
		t.Fatal("an empty NATS was taken for the log")
	}
	t.berth(exitUnknown, "--reason", "repair", "--nats-url", fresh.Remote.URL)
	t.berth(exitYes, "Started a new chain", "repair", "--nats-url", fresh.Remote.URL, "--reason", "quorum lost")
	t.check(t.write(fresh).Close())
	t.berth(exitYes, "quorum lost", "status", "--from", fresh.Remote.URL)
}
