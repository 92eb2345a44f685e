//go:build upgrade

// These tests build the last release from the repository's history, which a shallow clone lacks. Run them with `make test-upgrade`.

package chaos

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

const lastRelease = "fb0cf13"

// buildRelease returns the last release's program. Its source stays in the cache, so that Go compiles it once.
func buildRelease(t *testing.T) string {
	root, err := tools.Root()
	must(t, err)
	cache, err := os.UserCacheDir()
	must(t, err)
	dir := filepath.Join(cache, "berth", "release-"+lastRelease)
	must(t, os.MkdirAll(dir, 0o750))
	archive, program := filepath.Join(t.TempDir(), "source.tar"), filepath.Join(dir, "berth")
	for _, command := range [][]string{
		{"git", "-C", root, "archive", "--output", archive, lastRelease},
		{"tar", "-xf", archive, "-C", dir},
		{"go", "build", "-C", dir, "-buildvcs=false", "-o", program, "./cmd/berth"},
	} {
		_, err := process.Output(t.Context(), command[0], command[1:]...)
		must(t, err)
	}
	return program
}

// replace stops a replica in order, and starts another program in its place.
func replace(t *testing.T, replica *cluster.Berth, program string) {
	t.Helper()
	must(t, replica.Stop())
	replica.Spec.Path = program
	replica.Start()
}

func TestRollingUpgrade(t *testing.T) {
	release, today := buildRelease(t), cluster.Build(t, "./cmd/berth")
	c := cluster.New(t)
	p := &pair{nats: c.StartNATS(3, "")}
	for i := range p.replicas {
		p.replicas[i] = c.NewBerth(cluster.BerthOptions{
			NATSURL: p.nats.URL(), Config: throttled + "leaderElection: {leaderElect: true, leaseDuration: 15s, renewDeadline: 10s, retryPeriod: 250ms}",
		})
		p.replicas[i].Spec.Path = release
		p.replicas[i].Start()
	}
	p.load = startLoad(t, c)
	p.lap()
	leader, standby := p.roles()

	// While the new program has only stood by, there is a way back.
	replace(t, standby, today)
	p.lap()
	p.roles()
	must(t, standby.Stop())
	must(t, os.Remove(filepath.Join(standby.DataDir, "state.db")))
	standby.Spec.Path = release
	standby.Start()
	p.lap()
	p.roles()

	replace(t, standby, today)
	p.lap()
	if stillLeading, _ := p.roles(); stillLeading != leader {
		t.Fatal("replacing the standby moved the lease")
	}
	replace(t, leader, today)
	p.lap()
	p.roles()
	p.audit(leader.Log)

	must(t, leader.Stop())
	wantNewerFormat(t, release, "verify", "--from", p.nats.URL())
	wantNewerFormat(t, release, leader.Spec.Args...)
	must(t, os.Remove(filepath.Join(leader.DataDir, "state.db")))
	wantNewerFormat(t, release, leader.Spec.Args...)
}

func TestTheReleasesArchiveDirIsALog(t *testing.T) {
	c := cluster.New(t)
	archive := c.TempDir()
	berth := c.NewBerth(cluster.BerthOptions{Args: []string{"--retention-age", "1s", "--archive-dir", archive}})
	berth.Spec.Path = buildRelease(t)
	berth.Start()
	l := startLoad(t, c)
	c.Eventually(func() error {
		names, err := bundle.NamesIn(archive)
		if err == nil && len(names) < 3 {
			err = errors.Newf("the archive has %d bundles", len(names))
		}
		return err
	})
	l.settle()
	must(t, berth.Stop())

	for _, args := range [][]string{{"verify"}, {"explain", "p0"}} {
		_, err := process.Output(t.Context(), cluster.Build(t, "./cmd/berth"), append(args, "--from", archive)...)
		must(t, err)
	}
	joined, err := source.OpenJoined(t.Context(), archive, berth.DataDir, stream.Remote{})
	must(t, err)
	defer joined.Close()
	l.compare(joined.Log)
}

func TestUpgradeOfOneReplicaAndTheWayBack(t *testing.T) {
	release, today := buildRelease(t), cluster.Build(t, "./cmd/berth")
	c := cluster.New(t)
	berth := c.NewBerth(cluster.BerthOptions{Config: throttled})
	berth.Spec.Path = release
	berth.Start()
	l := startLoad(t, c)
	l.lap()
	before, after := filepath.Join(c.TempDir(), "before.bundle"), filepath.Join(c.TempDir(), "after.bundle")
	_, err := process.Output(t.Context(), release, "backup", "--from", berth.DataDir, "--to", before)
	must(t, err)

	berth.Kill()
	berth.Spec.Path = today
	berth.Start()
	l.lap()
	l.audit(berth.Log)
	must(t, berth.Stop())
	_, err = process.Output(t.Context(), today, "backup", "--from", berth.DataDir, "--to", after)
	must(t, err)

	for _, from := range []string{berth.DataDir, after} {
		wantNewerFormat(t, release, "verify", "--from", from)
		wantNewerFormat(t, release, "state", "--from", from)
		wantNewerFormat(t, release, "explain", "p0", "--from", from)
	}
	wantNewerFormat(t, release, berth.Spec.Args...)
	wantNewerFormat(t, release, "repair", "--data-dir", berth.DataDir)
	if verified := berth.Log.Run("verify"); verified.Code != 0 {
		t.Fatalf("the release has harmed the log: %s%s", verified.Stdout, verified.Stderr)
	}

	// The way back is the backup from before the upgrade, in an empty directory.
	must(t, os.RemoveAll(berth.DataDir))
	_, err = process.Output(t.Context(), release, "restore", before, "--data-dir", berth.DataDir)
	must(t, err)
	berth.Spec.Path = release
	berth.Start()
	c.Create(cluster.Pod("afterwards", "", ""))
	c.WaitBound("afterwards")
}

func wantNewerFormat(t *testing.T, program string, args ...string) {
	t.Helper()
	result, err := process.Run(t.Context(), program, args...)
	must(t, err)
	output := result.Stdout + result.Stderr
	if result.Code != 2 || !strings.Contains(output, "is newer than version 1") || strings.Contains(output, "damaged") {
		t.Errorf("berth %s of the release ends with status %d:\n%s", args[0], result.Code, output)
	}
}
