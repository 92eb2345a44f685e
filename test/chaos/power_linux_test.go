package chaos

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/powerloss"
	"github.com/berth-scheduler/berth/test/internal/process"
)

// A moment says when the power goes: at the first operation that matches, or up to spread operations later.
type moment struct {
	name   string
	kind   powerloss.Kind // or any
	suffix string         // of the path
	spread int
}

var (
	duringStart    = moment{name: "the start", spread: 30}
	duringAppends  = moment{name: "appends", kind: powerloss.Write, suffix: ".blk", spread: 100}
	duringCommit   = moment{name: "a commit to bbolt", kind: powerloss.Write, suffix: "state.db", spread: 8}
	duringSnapshot = moment{name: "a snapshot", kind: powerloss.Rename, suffix: ".pods", spread: 25}
	duringPurge    = moment{name: "retention", kind: powerloss.Remove, suffix: "index.db", spread: 12}
	afterNewFile   = moment{name: "the first frames of a new file", kind: powerloss.Create, suffix: ".blk", spread: 25}
	duringRemoval  = moment{name: "retention's removal of files", kind: powerloss.Remove, suffix: ".blk", spread: 8}
	duringRewrite  = moment{name: "retention's rewriting of a file", kind: powerloss.Create, suffix: ".blk.tmp", spread: 10}
)

// killAt kills the process that start returns, and stops its disk, a number of operations after the first that matches the moment.
// It returns the operation that came too late.
func killAt(t *testing.T, disk *powerloss.Disk, start func() *process.Process, m moment, later int) powerloss.Op {
	t.Helper()
	// The disk counts from before the start, and so may have to wait for the process that it is to kill.
	running := sync.OnceValue(start)
	var last powerloss.Op
	matched := false
	disk.StopBefore(func(op powerloss.Op) bool {
		last = op
		if (m.kind == "" || op.Kind == m.kind) && strings.HasSuffix(op.Path, m.suffix) {
			matched = true
		}
		if matched {
			later--
		}
		if later >= 0 {
			return false
		}
		running().Signal(syscall.SIGKILL)
		return true
	})
	p := running()
	waiting, cancel := context.WithTimeout(t.Context(), cluster.Patience)
	defer cancel()
	select {
	case <-p.Exited():
	case <-waiting.Done():
		p.Kill()
	}
	if !disk.Stopped() {
		t.Fatalf("the program did not get as far as %s:\n%s", m.name, p.Tail(20))
	}
	return last
}

// survival picks the chance that an unsynced write is on the disk all the same. With the
// highest, a large write is nearly whole, which is the hardest to tell from a sound one.
func survival(dice *rand.Rand) float64 {
	chances := []float64{0, 0, 0.5, 0.5, 0.99}
	return chances[dice.IntN(len(chances))]
}

// copyOfData returns a copy of the disk's data directory, and the function that removes it.
func copyOfData(t *testing.T, disk *powerloss.Disk) (dir string, remove func()) {
	root := t.TempDir()
	disk.CopyTo(root)
	return filepath.Join(root, "data"), func() { must(t, os.RemoveAll(root)) }
}

func TestPowerLossUnderAScheduler(t *testing.T) {
	disk := powerloss.Mount(t)
	c, dice := cluster.New(t), rand.New(rand.NewPCG(4, 0))
	l := startLoad(t, c)
	b := c.StartBerth(cluster.BerthOptions{DataDir: filepath.Join(disk.Dir, "data"), Config: throttled, Args: []string{"--retention-age", "4s"}})
	moments := []moment{duringAppends, duringSnapshot, duringCommit, duringPurge}
	found := 0
	for i := range rounds(4, 60) {
		l.advance(1 + dice.IntN(backlog))
		m := moments[i%len(moments)]
		op := killAt(t, disk, func() *process.Process { return b.Process }, m, dice.IntN(m.spread))
		disk.LosePower(dice, survival(dice))
		matched := verifyCopy(t, c, disk)
		t.Logf("cut %d, in %s, before %v: %d bindings were found", i, m.name, op, matched)
		found += matched
		b.Start()
	}
	if found == 0 {
		t.Error("no binding was ever held against the log")
	}
	l.lap()
	l.settle()
	must(t, b.Stop())
	verifyCopy(t, c, disk)
}

// verifyCopy fails unless the log verifies, and has the binding of each pod that is alive, unless retention has
// removed it. Those are the latest bindings, and so the ones at risk. It returns the number that it found.
func verifyCopy(t *testing.T, c *cluster.Cluster, disk *powerloss.Disk) int {
	t.Helper()
	var anchors []replay.Anchor
	for _, pod := range c.Pods() {
		if anchor, ok := replay.AnchorOf(&pod); ok {
			anchors = append(anchors, anchor)
		}
	}
	dir, remove := copyOfData(t, disk)
	defer remove()
	log, err := stream.ReadDir(t.Context(), dir)
	must(t, err)
	defer log.Close()
	result, err := replay.Verify(t.Context(), log, replay.VerifyOptions{Anchors: anchors})
	must(t, err)
	if !result.OK {
		t.Fatalf("the log does not verify: %v", result.Problem)
	}
	return result.Anchors.Matched
}

// storageRun is a storageWriter in a child process, started again and again on one disk.
type storageRun struct {
	t    *testing.T
	disk *powerloss.Disk
	// The newest frame that any of the processes saw acknowledged.
	frame uint64
	hash  string
}

func (r *storageRun) runUntil(m moment, later int) powerloss.Op {
	t := r.t
	t.Helper()
	program, err := os.Executable()
	must(t, err)
	var p *process.Process
	start := func() *process.Process {
		p, err = process.Start(process.Spec{
			Path:    program,
			Env:     []string{writerDirVariable + "=" + filepath.Join(r.disk.Dir, "data")},
			LogFile: filepath.Join(t.TempDir(), "output"),
		})
		must(t, err)
		return p
	}
	op := killAt(t, r.disk, start, m, later)
	for line := range strings.Lines(p.Output()) {
		var frame uint64
		var hash string
		if _, err := fmt.Sscanf(line, acknowledgedLayout, &frame, &hash); err == nil {
			r.frame, r.hash = frame, hash
		}
		// A process that ends while it reads the cache costs the next one the cache, on purpose.
		if strings.Contains(line, "the state cache is set aside") && !strings.Contains(line, "did not survive") {
			t.Errorf("bbolt was damaged: %s", line)
		}
	}
	return op
}

// check reads the whole log and its snapshots in a copy, and looks for the newest acknowledged frame, whose hash covers all before it.
func (r *storageRun) check() error {
	if r.frame == 0 {
		return nil
	}
	ctx := r.t.Context()
	dir, remove := copyOfData(r.t, r.disk)
	defer remove()
	log, err := stream.ReadDir(ctx, dir)
	if err != nil {
		return err
	}
	defer log.Close()
	_, end, err := store.Check(ctx, log)
	if err != nil {
		return err
	}
	if end.Frame < r.frame {
		return errors.Newf("frame %d was acknowledged, and the log ends at frame %d", r.frame, end.Frame)
	}
	f, err := log.Frame(ctx, r.frame)
	if err == nil && f.Hash.String() != r.hash {
		return errors.Newf("frame %d is not the one that was acknowledged", r.frame)
	}
	return err
}

// goOn starts twice on a copy, and writes each time. Some harm shows only at the second start.
func (r *storageRun) goOn() error {
	dir, remove := copyOfData(r.t, r.disk)
	defer remove()
	for range 2 {
		w, err := openStorageWriter(r.t.Context(), dir, slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		err = w.writeFrame(r.t.Context())
		if err := errors.Join(err, eventlog.CheckHead(r.t.Context(), w.log), w.close()); err != nil {
			return err
		}
	}
	return nil
}

func TestPowerLossUnderTheStorage(t *testing.T) {
	run, dice := &storageRun{t: t, disk: powerloss.Mount(t)}, rand.New(rand.NewPCG(5, 0))
	moments := []moment{duringAppends, afterNewFile, duringSnapshot, duringRemoval, duringStart, duringCommit, duringRewrite, duringPurge}
	for i := range rounds(16, 400) {
		// A kill leaves writes that the next process can read, and must not take for synced.
		if dice.IntN(3) == 0 {
			run.runUntil(afterNewFile, dice.IntN(4))
			run.disk.Resume()
		}
		m := moments[i%len(moments)]
		op := run.runUntil(m, dice.IntN(m.spread))
		run.disk.LosePower(dice, survival(dice))
		t.Logf("cut %d, in %s, before %v, with %d frames acknowledged", i, m.name, op, run.frame)
		must(t, run.check())
	}
	must(t, run.goOn())
}

// The power goes at each operation in turn, from the making of the data directory to the first acknowledged frames.
func TestPowerLossAtTheFirstStart(t *testing.T) {
	dice := rand.New(rand.NewPCG(6, 0))
	for range rounds(1, 10) {
		var acknowledged uint64
		for later := 0; acknowledged < 2 && !t.Failed(); later += 1 + dice.IntN(rounds(3, 1)) {
			t.Run(fmt.Sprint("operation ", later), func(t *testing.T) {
				run := &storageRun{t: t, disk: powerloss.Mount(t)}
				op := run.runUntil(duringStart, later)
				run.disk.LosePower(dice, survival(dice))
				must(t, errors.Wrapf(errors.Join(run.check(), run.goOn()), "before %v", op))
				acknowledged = run.frame
			})
		}
	}
}

// The tests above would be worth nothing if they passed without the syncs.
func TestPowerLossCatchesAMissingSync(t *testing.T) {
	for name, suffix := range map[string]string{"of the server's files": ".blk", "of their directory": "msgs"} {
		t.Run(name, func(t *testing.T) {
			run := &storageRun{t: t, disk: powerloss.Mount(t)}
			run.disk.IgnoreSyncs(func(path string) bool { return strings.HasSuffix(path, suffix) })
			run.runUntil(moment{name: "a snapshot", kind: powerloss.Rename, suffix: ".state"}, 0)
			run.disk.LosePower(rand.New(rand.NewPCG(7, 0)), 0)
			err := run.check()
			if err == nil {
				t.Fatalf("none of %d frames was lost", run.frame)
			}
			t.Log(err)
		})
	}
}
