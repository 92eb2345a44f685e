package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
)

// sealing returns a new archive's directory, its private key's file, and the arguments that seal a log into it.
func (t storageTest) sealing(from string) (archive, key string, args []string) {
	archive = t.TempDir()
	key = filepath.Join(t.TempDir(), "seal.key")
	t.berth(exitYes, "berth+", "seal", "keygen", key)
	return archive, key, []string{"seal", "--from", from, "--to", archive, "--key", key, "--once"}
}

func TestAnArchiveAnswersAsItsLogDoes(test *testing.T) {
	t := storageTest{test}
	dir, folder := t.TempDir(), t.TempDir()
	t.berth(exitYes, "", "simulate", "-f", "../../examples/preemption.yaml", "--data-dir", dir)
	archive, key, seal := t.sealing(dir)
	t.berth(exitYes, "seal 1 covers", seal...)
	t.berth(exitYes, "", "backup", "--from", archive, "--to", filepath.Join(folder, "all.bundle"))
	for _, command := range [][]string{{"explain", "urgent"}, {"log"}, {"state"}, {"replay"}, {"verify"}} {
		want := t.berth(exitYes, "", append(command, "--from", dir)...)
		for _, from := range [][]string{{"--from", archive}, {"--from", folder}, {"--from", archive, "--from", dir}, {"--from", t.TempDir(), "--from", dir}} {
			if got := t.berth(exitYes, "", slices.Concat(command, from)...); !bytes.Equal(got, want) {
				t.Errorf("%v %v gives\n%s\nwant\n%s", command, from, got, want)
			}
		}
	}
	t.berth(exitYes, "urgent", "__complete", "explain", "--from", archive, "--from", dir, "urg")
	t.berth(exitYes, "0 events are unsealed", "verify", "--from", archive, "--from", dir, "--key", key+".pub")

	for _, from := range [][]string{{dir, dir}, {dir, archive}, {archive, archive}, {archive, dir, dir}, {"", dir}, {"cluster", dir}} {
		for _, args := range [][]string{{"log"}, {"state"}, {"ui"}} {
			for _, source := range from {
				args = append(args, "--from", source)
			}
			t.berth(exitUnknown, "only as --from ARCHIVE --from LIVE", args...)
		}
	}
	t.berth(exitUnknown, "has no seals", "verify", "--from", dir, "--key", key+".pub")
	t.berth(exitUnknown, "it is a private key", "verify", "--from", archive, "--key", key)
	t.berth(exitUnknown, "not a private key", "seal", "--from", dir, "--to", archive, "--key", key+".pub")
	t.berth(exitUnknown, "exists", "seal", "keygen", key)
}

func TestAnArchiveAndTheLiveLogAreOneChain(test *testing.T) {
	t := storageTest{test}
	dir := t.TempDir()
	archive, _, seal := t.sealing(dir)
	t.check(t.write(stream.Options{Dir: dir}).Close())
	t.berth(exitYes, "up to event 100", seal...)
	log := t.write(stream.Options{Dir: dir})
	whole := t.berth(exitYes, "", "log", "--from", dir, "-o", "json")

	// Here each frame is one event.
	snapshots, err := store.Snapshots(t.Context(), log)
	t.check(errors.Join(err, log.Purge(t.Context(), snapshots[1].Seq+1)))
	if joined := t.berth(exitYes, "", "log", "--from", archive, "--from", dir, "-o", "json"); !bytes.Equal(joined, whole) {
		t.Errorf("joined, they give\n%s", joined)
	}
	t.check(log.Purge(t.Context(), snapshots[3].Seq+1))
	t.berth(exitUnknown, fmt.Sprintf("frames 101 to %d are in neither", snapshots[3].Seq), "log", "--from", archive, "--from", dir)
	t.berth(exitNo, "are in neither", seal...)

	other := t.TempDir()
	t.write(stream.Options{Dir: other})
	t.berth(exitUnknown, "at frame 1 (event 1): the log has another frame than the archive", "log", "--from", archive, "--from", other)
}

func TestARestoreIsSealedOnlyWithConsent(test *testing.T) {
	t := storageTest{test}
	dir, backup := t.TempDir(), filepath.Join(t.TempDir(), "backup.bundle")
	archive, _, seal := t.sealing(dir)
	t.check(t.write(stream.Options{Dir: dir}).Close())
	t.berth(exitYes, "", seal...)
	t.berth(exitYes, "", "backup", "--from", dir, "--to", backup)
	t.berth(exitYes, "", "restore", backup, "--data-dir", dir, "--force")
	t.check(t.write(stream.Options{Dir: dir}).Close())
	t.berth(exitNo, "--accept-break 2", seal...)
	t.berth(exitYes, "after an accepted break", append(seal, "--accept-break", "2")...)
	if got, want := t.status("--from", archive), t.status("--from", dir); got != want {
		t.Errorf("the archive has %+v, and the log %+v", got, want)
	}
}

func TestAFolderOfBundlesIsOneLog(test *testing.T) {
	t := storageTest{test}
	dir, folder := t.TempDir(), t.TempDir()
	t.write(stream.Options{Dir: dir})
	export := func(from, since, until string) string {
		path := filepath.Join(folder, since+"-"+until+".bundle")
		t.berth(exitYes, "", "export", "--from", from, "--since", since, "--until", until, "--to", path)
		return path
	}
	export(dir, "1", "40")
	export(dir, "5", "9")
	export(dir, "71", "100")
	t.berth(exitUnknown, "no bundle holds events 41 to 70", "log", "--from", folder)
	t.berth(exitYes, "Wrote 21 events", "export", "--from", folder, "--since", "80", "--to", "-")
	middle := export(dir, "35", "70")
	// The first line also says where the source ends, which a copy cannot know.
	_, got, _ := bytes.Cut(t.berth(exitYes, "", "log", "--from", folder, "-o", "json"), []byte("\n"))
	if want := t.berth(exitYes, "", "log", "--from", dir, "-o", "json"); bytes.Count(got, []byte("\n")) != 99 || !bytes.HasSuffix(want, got) {
		t.Errorf("the folder gives\n%s", got)
	}

	other := t.TempDir()
	t.write(stream.Options{Dir: other})
	foreign := export(other, "41", "50")
	t.berth(exitUnknown, "41-50.bundle have different hashes", "log", "--from", folder)
	t.check(errors.Join(os.Remove(foreign), os.Truncate(middle, 1000)))
	t.berth(exitUnknown, "35-70.bundle: the log is damaged", "log", "--from", folder)
}
