package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// record adds one clean run of a scheduler to a data directory: an Epoch, a Synced, new nodes and a Tick. Each event has a
// frame of its own, and every fourth a snapshot. The frames before keepFrom are then removed, as retention would.
func (t storageTest) record(dir, cluster string, nodes int, keepFrom uint64) {
	t.Helper()
	ctx := t.Context()
	log, err := stream.Open(ctx, stream.Options{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
	t.check(err)
	defer func() { t.check(log.Close()) }()
	state, err := store.StateAt(ctx, log, store.End)
	t.check(err)
	span, err := eventlog.SpanOf(ctx, log)
	t.check(err)
	settings, err := config.Load(config.Source{}, scheduler.Registry{}.Catalog())
	t.check(err)
	epoch := &eventlog.Epoch{Rules: scheduler.Rules, Release: settings.Release, Mode: eventlog.ModeLive, Cluster: cluster, Config: settings.Encode()}
	bodies := []eventlog.Body{epoch, &eventlog.Synced{}}
	node, err := (&corev1.Node{}).Marshal()
	t.check(err)
	for i := range nodes {
		ref := eventlog.Ref{Key: eventlog.Key{Name: fmt.Sprint("n", state.Len(eventlog.KindNode)+i)}}
		bodies = append(bodies, &eventlog.Observed{Kind: eventlog.KindNode, Op: eventlog.OpAdded, Ref: ref, Object: node})
	}
	out := store.NewRecording(log, span.End)
	out.SnapshotEvery = 4
	for _, body := range append(bodies, &eventlog.Tick{}) {
		e := eventlog.Event{Seq: state.Seq() + 1, Time: time.Now().Truncate(time.Microsecond), Body: body}
		t.check(state.Apply(e))
		t.check(out.Add(ctx, e))
		t.check(out.Flush(ctx))
		_, err := out.Checkpoint(ctx, state)
		t.check(err)
	}
	if keepFrom > 0 {
		t.check(log.Purge(ctx, keepFrom))
	}
}

type feedLine struct {
	SchemaVersion           int
	ID, Cluster, Type, Name string
	Sequence                uint64
}

// feed runs a feed to the log's end, and returns its lines as "TYPE SEQUENCE".
func (t storageTest) feed(dir, cursor string, args ...string) string {
	t.Helper()
	var got []string
	for text := range bytes.Lines(t.berth(exitYes, "", append([]string{"log", "-o", "json", "--from", dir, "--cursor", cursor}, args...)...)) {
		var line feedLine
		t.check(json.Unmarshal(text, &line))
		if line.SchemaVersion != 1 || line.Cluster != "one" || !strings.HasPrefix(line.ID, fmt.Sprint(line.Sequence, ":")) {
			t.Errorf("the line is %s", text)
		}
		got = append(got, fmt.Sprint(line.Type, " ", line.Sequence))
	}
	return strings.Join(got, ", ")
}

func TestAFeedGoesOnFromItsCursor(test *testing.T) {
	t := storageTest{test}
	dir := t.TempDir()
	cursor := filepath.Join(t.TempDir(), "cursor")
	expect := func(want string) {
		t.Helper()
		if got := t.feed(dir, cursor, "--since", "5", "--with-state", "--kind", "Node"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	t.record(dir, "one", 3, 0)
	expect("State 4, State 4, Observed 5")
	expect("")
	t.record(dir, "one", 1, 5)
	expect("Observed 9")
}

func TestAFeedRefusesACursorThatTheLogDoesNotExtend(test *testing.T) {
	t := storageTest{test}
	dir, other, rewritten, shorter := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	cursor := filepath.Join(t.TempDir(), "cursor")
	refuse := func(dir, why string) {
		t.Helper()
		if out := t.berth(exitUnknown, why, "log", "-f", "-o", "json", "--from", dir, "--cursor", cursor); len(out) > 0 {
			t.Errorf("a refused feed wrote %s", out)
		}
	}
	t.record(dir, "one", 3, 0)
	t.feed(dir, cursor)
	t.record(other, "two", 3, 0)
	refuse(other, "another cluster")
	t.record(rewritten, "one", 5, 0)
	refuse(rewritten, "restored, rewritten or replaced")
	t.record(shorter, "one", 1, 0)
	refuse(shorter, "restored, cut short or replaced")
	t.record(dir, "one", 9, 11)
	refuse(dir, "has expired")

	sound, err := os.ReadFile(cursor)
	t.check(err)
	for _, damaged := range [][]byte{nil, sound[:40], []byte("{}"), bytes.Replace(sound, []byte(`"sequence":6`), []byte(`"sequence":16`), 1)} {
		t.check(os.WriteFile(cursor, damaged, 0o600))
		refuse(dir, "is damaged")
	}
	t.berth(exitUnknown, "add -o json", "log", "--from", dir, "--cursor", cursor)
	t.berth(exitUnknown, "names no file", "log", "-o", "json", "--from", dir, "--cursor", "")
}

func TestAFeedEndsALineThatACrashTore(test *testing.T) {
	t := storageTest{test}
	dir := t.TempDir()
	cursor := filepath.Join(t.TempDir(), "cursor")
	t.record(dir, "one", 1, 0)
	t.feed(dir, cursor, "--until", "3")
	out, err := os.OpenFile(t.file(`{"torn`), os.O_WRONLY|os.O_APPEND, 0)
	t.check(err)
	defer out.Close()
	a := &app{stdout: out, stderr: &bytes.Buffer{}}
	status := a.execute(t.Context(), []string{"berth", "log", "-o", "json", "--from", dir, "--cursor", cursor})
	written, err := os.ReadFile(out.Name())
	t.check(err)
	if _, rest, _ := bytes.Cut(written, []byte("\n")); status != exitYes || !json.Valid(rest) {
		t.Errorf("status %d, and the file holds %s", status, written)
	}
}
