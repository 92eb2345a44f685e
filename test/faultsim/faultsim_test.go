package faultsim

import (
	"cmp"
	"flag"
	"maps"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/scheduler/config"
)

const (
	usualSeeds     = 200
	usualGangSeeds = 70
)

var (
	first = flag.Uint64("first", 0, "the first seed")
	seeds = flag.Uint64("seeds", 0, "how many seeds to run, if not the usual number")
	story = flag.Bool("story", false, "print all that happens")
)

// reached must each happen in the usual seeds, or the runs have stopped testing what they claim to.
var reached = []string{
	"crashes", "pauses", "rivals", "orderly stops", "fenced writers", "timeouts", "refusals", "repeated deltas", "lists refused",
	"decisions to preempt", "decisions to withdraw", "outcomes conflict", "outcomes failed", "outcomes moot",
	"bindings with a volume", "bindings with a device", "pods left pending", "pods bound by somebody else", "provisioners that give up",
	"an old leader's create pods", "an old leader's delete pods", "an old leader's patch resourceclaims", "an old leader's patch persistentvolumes",
	"writes to a webhook that is dead", "writes to a webhook that denies", "writes to a webhook that hangs",
	"writes to a webhook that annotates", "writes to a webhook that relabels", "conflicts that may hide a write", "timeouts of the extender",
	"progress blocked", "progress bindByUID", "progress giveUp", "pauses of a namespace, lifted true", "pods that had to make progress",
	"epochs of " + config.OldestRelease(), "epochs of " + config.NewestRelease(), "nominations without a condition",
	"requeued bindings failed", "requeued bindings done", "requeued bindings blocked",
}

var reachedWithGangs = []string{
	"crashes", "pauses", "timeouts", "refusals", "bindings of a gang's member", "progress withdrawn", "gangs reported below their minimum",
	"decisions for a gang to bind", "decisions for a gang to preempt", "decisions for a gang to reject", "decisions for a gang to hold",
	"gangs that end with their minimum, true", "gangs that end with their minimum, false",
}

// The runs make much garbage and keep next to nothing.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

func TestSeeds(t *testing.T) { runSeeds(t, trial{}, usualSeeds, reached) }

func TestGangSeeds(t *testing.T) {
	runSeeds(t, trial{withGangs: true}, usualGangSeeds, reachedWithGangs)
}

func runSeeds(t *testing.T, run trial, usual uint64, reached []string) {
	total := tally{}
	count := cmp.Or(*seeds, usual)
	if testing.Short() {
		count /= 10
	}
	for seed := *first; seed < *first+count; seed++ {
		run.seed = seed
		if *story {
			run.story = t.Output()
		}
		w := run.run()
		if err := w.err(); err != nil {
			t.Errorf("%v\n\tgo test ./test/faultsim -run %s -first %d -seeds 1 -story", err, t.Name(), seed)
		}
		for what, n := range w.tally {
			total[what] += n
		}
	}
	for _, what := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%8d %s", total[what], what)
	}
	for _, what := range reached {
		if count >= usual && total[what] == 0 {
			t.Errorf("no run had any %s", what)
		}
	}
}

func TestACrashAtEveryStep(t *testing.T) {
	crashAtEveryStep(t, config.OldestRelease(), "decisions to preempt")
	crashAtEveryStep(t, config.NewestRelease(), "requeued bindings failed")
}

// crashAtEveryStep takes the first small workload that has a volume, a device and this kind of preemption.
func crashAtEveryStep(t *testing.T, release, preemption string) {
	run := trial{pods: 8, crashAt: maxSteps, release: release}
	w := run.run()
	for w.tally[preemption]*w.tally["bindings with a volume"]*w.tally["bindings with a device"] == 0 {
		if run.seed++; run.seed == usualSeeds {
			t.Fatal("no small workload has a preemption, a volume and a device")
		}
		w = run.run()
	}
	t.Logf("seed %d has %d steps", run.seed, w.steps)
	stride := 1
	if testing.Short() {
		stride = 10
	}
	for run.crashAt = 1; run.crashAt <= w.steps; run.crashAt += stride {
		if err := run.run().err(); err != nil {
			t.Fatalf("under %s, a crash at step %d: %v", release, run.crashAt, err)
		}
	}
}

func TestASeedRepeatsItself(t *testing.T) {
	for seed := range uint64(5) {
		if a, b := (trial{seed: seed}).run(), (trial{seed: seed}).run(); a.journal.cursor.Position() != b.journal.cursor.Position() {
			t.Errorf("seed %d wrote two different logs", seed)
		}
	}
}

func TestAReplacedLeaderLeavesNominationsAlone(t *testing.T) {
	for _, run := range []trial{{seed: 25}, {seed: 115, withGangs: true}} {
		if err := run.run().err(); err != nil {
			t.Error(err)
		}
	}
}

func TestRareGangSeeds(t *testing.T) {
	for seed, what := range map[uint64]string{
		3011: "a webhook refuses the eviction of a member whose gang is below its minimum",
		8461: "the release of a shared claim lands after the pod's next binding",
	} {
		run := trial{seed: seed, withGangs: true}
		if err := run.run().err(); err != nil {
			t.Errorf("%s: %v", what, err)
		}
	}
}

// These seeds lie beyond the usual ones, and each reaches a case that those do not.
func TestRareSeeds(t *testing.T) {
	for seed, what := range map[uint64]string{
		623:  "a paused namespace whose pods fit nowhere",
		2760: "inherited bindings and their fences both hang at a webhook",
		9550: "a preemption succeeds in a namespace whose bindings hang",
	} {
		run := trial{seed: seed, release: config.OldestRelease()}
		if err := run.run().err(); err != nil {
			t.Errorf("%s: %v", what, err)
		}
	}
	run := trial{seed: 219, release: "1.35"}
	if err := run.run().err(); err != nil {
		t.Errorf("nominations and claims both hang at a webhook: %v", err)
	}
}
