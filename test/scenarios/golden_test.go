package scenarios

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

var addGolden = flag.Bool("add-golden", false, "write those golden logs of the current rules revision that it lacks")

// A failure here means that a change alters decisions. It needs a new rules
// revision, with the old behaviour kept for the old logs: never new golden files for an old one.
func TestGoldenLogsOfEveryRevisionVerify(t *testing.T) {
	if *addGolden {
		writeGolden(t)
	}
	for revision := 1; revision <= scheduler.Rules; revision++ {
		paths, err := filepath.Glob(filepath.Join(goldenDir(revision), "*.berth"))
		if must(t, err); len(paths) == 0 {
			t.Errorf("revision %d has no golden logs", revision)
		}
		for _, path := range paths {
			log, err := bundle.Open(path)
			must(t, err)
			result, err := replay.Verify(t.Context(), log, replay.VerifyOptions{})
			if must(t, err); !result.OK || result.Decisions == 0 {
				t.Errorf("%s: %d decisions, then %+v", path, result.Decisions, result.Problem)
			}
			must(t, log.Close())
		}
	}
}

func goldenDir(revision int) string { return filepath.Join("golden", fmt.Sprint("rules-", revision)) }

func writeGolden(t *testing.T) {
	dir := goldenDir(scheduler.Rules)
	must(t, os.MkdirAll(dir, 0o750))
	save := func(name string, w *world) {
		path := filepath.Join(dir, name+".berth")
		if _, err := os.Stat(path); err == nil {
			return
		}
		must(t, w.recording.Flush(t.Context()))
		var file bytes.Buffer
		_, _, err := store.Export(t.Context(), w.log, &file, 1, store.End)
		must(t, err)
		must(t, os.WriteFile(path, file.Bytes(), 0o600))
	}
	for _, seed := range []uint64{2, 5, 8} { // these have gangs
		w, _ := play(t, seed, scheduler.Options{}, func(*world) {})
		save(fmt.Sprint("gangs-history-", seed), w)
	}
	const historiesForEachRelease = 3
	for _, release := range config.Releases() {
		found := 0
		for seed := uint64(0); found < historiesForEachRelease; seed++ {
			w, _ := play(t, seed, scheduler.Options{}, func(*world) {})
			if w.Core().Config().Release == release {
				save(fmt.Sprint(release, "-history-", found), w)
				found++
			}
		}
		settings, err := config.Default(config.Catalog{}).ForRelease(release)
		must(t, err)
		for _, example := range []string{"shop", "devices", "volumes"} {
			set, err := manifest.Read([]string{filepath.Join("..", "..", "examples", example+".yaml")}, nil)
			must(t, err)
			w := newWorld(t, settings, scheduler.Options{})
			for _, object := range set.Objects {
				w.Put(object)
			}
			w.settle(t, false)
			save(release+"-"+example, w)
		}
	}
}
