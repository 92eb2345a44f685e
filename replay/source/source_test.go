package source

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
)

// Event n happens n minutes after start.
var (
	start = time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	now   = start.Add(2 * time.Hour)
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write adds events up to last, ten to a frame, and leaves the log running.
func write(t *testing.T, dir string, last uint64) *stream.Stream {
	log, err := stream.Open(t.Context(), stream.Options{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
	check(t, err)
	t.Cleanup(func() { check(t, log.Close()) })
	span, err := eventlog.SpanOf(t.Context(), log)
	check(t, err)
	out := store.NewRecording(log, span.End)
	for seq := span.End.Seq + 1; seq <= last; seq++ {
		check(t, out.Add(t.Context(), eventlog.Event{Seq: seq, Time: start.Add(time.Duration(seq) * time.Minute), Body: &eventlog.Tick{}}))
		if seq%10 == 0 {
			check(t, out.Flush(t.Context()))
		}
	}
	return log
}

func open(t *testing.T, from string) *Source {
	t.Helper()
	s, err := Open(t.Context(), from, stream.Remote{})
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

// sources returns events 1 to 60 in a running and in a stopped directory, and 21 to 50 in a bundle.
func sources(t *testing.T) map[string]string {
	paths := map[string]string{"live": t.TempDir(), "stopped": t.TempDir(), "bundle": filepath.Join(t.TempDir(), "incident")}
	check(t, write(t, paths["stopped"], 60).Close())
	file, err := os.Create(paths["bundle"])
	check(t, err)
	_, _, err = store.Export(t.Context(), write(t, paths["live"], 60), file, 25, 45)
	check(t, err)
	check(t, file.Close())
	return paths
}

func TestKinds(t *testing.T) {
	paths, folder := sources(t), t.TempDir()
	manifest, broken := filepath.Join(folder, "pod.yaml"), filepath.Join(t.TempDir(), "x.bundle")
	check(t, os.WriteFile(manifest, []byte("kind: Pod"), 0o600))
	check(t, os.WriteFile(broken, []byte("kind: Pod"), 0o600))
	t.Setenv("BERTH_FROM", paths["bundle"])
	for from, want := range map[string]Kind{
		paths["live"]: KindLog, paths["stopped"]: KindLog, paths["bundle"]: KindLog, "": KindLog,
		folder: KindManifests, manifest: KindManifests, "-": KindManifests, "cluster": KindCluster,
	} {
		if s := open(t, from); s.Kind != want || s.Live() != (from == paths["live"]) {
			t.Errorf("%q is of kind %d, live %v", from, s.Kind, s.Live())
		}
	}

	t.Setenv("BERTH_FROM", "")
	t.Setenv("BERTH_DATA_DIR", folder)
	for from, want := range map[string]string{
		"": "there is no log at " + folder, folder + "/none": "there is no log at", manifest: "manifests have no history",
		"cluster": "has no history", broken: "not a Berth bundle", "ftp://user:secret@127.0.0.1": "want nats://",
	} {
		if _, err := OpenLog(t.Context(), from, stream.Remote{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", from, err, want)
		}
	}
}

func TestAt(t *testing.T) {
	paths := sources(t)
	const whole, part = "holds event 1 (2026-01-02T00:01:00Z) to event 60 (2026-01-02T01:00:00Z)", "holds event 20 (2026-01-02T00:20:00Z) to event 50"
	for _, c := range []struct{ source, at, want string }{
		{"stopped", "", "event 60 ("},
		{"stopped", "1", "event 1 (2026-01-02T00:01:00Z)"},
		{"stopped", "37", "event 37 (2026-01-02T00:37:00Z)"},
		{"stopped", "2026-01-02T02:30:59+02:00", "event 30 ("},
		{"stopped", "1h29m", "event 31 ("},
		{"stopped", "0", whole},
		{"stopped", "61", whole},
		{"stopped", "1d", whole},
		{"stopped", "15m", whole},
		{"stopped", "yesterday", "is not a moment"},
		{"live", "15m", "event 60 ("},
		{"live", "2027-01-01T00:00:00Z", whole},
		{"bundle", "20", "event 20 (2026-01-02T00:20:00Z)"},
		{"bundle", "2026-01-02T00:20:30Z", "event 20 ("},
		{"bundle", "00:21:00Z", "event 21 ("},
		{"bundle", "19:22:00-05:00", "event 22 ("},
		{"bundle", "21", "event 21 ("},
		{"bundle", "19", part},
		{"bundle", "2026-01-02T00:19:59Z", part},
	} {
		moment, err := open(t, paths[c.source]).At(t.Context(), c.at, now)
		if got := moment.String(); err == nil && !strings.HasPrefix(got, c.want) || err != nil && (strings.HasPrefix(c.want, "event") || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s at %q: got %s, %v; want %s", c.source, c.at, got, err, c.want)
		}
	}
}

func TestBetween(t *testing.T) {
	paths := sources(t)
	for _, c := range []struct{ source, since, until, want string }{
		{"stopped", "", "", "1-60"},
		{"stopped", "15", "33", "15-33"},
		{"stopped", "30d", "0s", "1-60"},
		{"stopped", "2026-01-02T00:10:00Z", "2026-01-02T00:20:00Z", "10-20"},
		{"stopped", "2026-01-02T00:10:01Z", "2026-01-02T00:10:02Z", "11-10"},
		{"stopped", "15m", "", "outside the log"},
		{"stopped", "", "1d", "outside the log"},
		{"stopped", "11", "10", "is later than"},
		{"live", "15m", "", "61-60"},
		{"bundle", "", "", "21-50"},
		{"bundle", "1", "99", "21-50"},
	} {
		s := open(t, paths[c.source])
		first, last, err := s.Between(t.Context(), c.since, c.until, now)
		if got := fmt.Sprintf("%d-%d %v", first, last, err); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
		if err != nil {
			continue
		}
		next := first
		for e, err := range s.Events(t.Context(), first, last) {
			if check(t, err); e.Seq == next {
				next++
			}
		}
		if next != last+1 {
			t.Errorf("%+v: the events stop before %d", c, next)
		}
	}
}

func TestFollowAcrossARestart(t *testing.T) {
	dir := t.TempDir()
	log := write(t, dir, 0)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	s, events := open(t, dir), make(chan string)
	go func() {
		defer close(events)
		for e, err := range s.Follow(ctx, 5) {
			events <- fmt.Sprint(e.Seq, err)
		}
	}()
	for next := uint64(5); next <= 30; next++ {
		if next == 5 || next%10 == 1 {
			check(t, log.Close())
			log = write(t, dir, next/10*10+10)
		}
		if got := <-events; got != fmt.Sprint(next, nil) {
			t.Fatalf("got %q, want event %d", got, next)
		}
	}
	cancel()
	if got, more := <-events; more {
		t.Errorf("after the end: %s", got)
	}
}

func TestDefaultDataDir(t *testing.T) {
	for _, c := range []struct {
		env  map[string]string
		uid  int
		want string
	}{
		{map[string]string{"BERTH_DATA_DIR": "/d", "HOME": "/h"}, 0, "/d"},
		{map[string]string{"HOME": "/h"}, 0, "/var/lib/berth"},
		{map[string]string{"HOME": "/h", "KUBERNETES_SERVICE_HOST": "api"}, 1, "/var/lib/berth"},
		{map[string]string{"HOME": "/h", "XDG_STATE_HOME": "/s"}, 1, "/s/berth"},
		{map[string]string{"HOME": "/h", "XDG_STATE_HOME": "relative"}, 1, "/h/.local/state/berth"},
	} {
		if got := defaultDataDir(func(name string) string { return c.env[name] }, c.uid); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
