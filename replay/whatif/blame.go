package whatif

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// agreesFunc reports whether a core's answer has the effect of the recorded one.
type agreesFunc func(*scheduler.Core) (bool, error)

// blame finds the rule by which another release changes a decision, within one Epoch.
//
// The steps lead from one release to the other, one rule at a time. If the decision agrees with the record at one end
// and not at the other, then two neighbouring steps differ on it too, and bisection finds them. Each step needs a
// core with its own layout of the cluster, which is costly to build. But a few rules explain nearly all differences, so the
// cores around those rules are kept and asked first. A search then runs at most once for each rule.
type blame struct {
	core     *scheduler.Core // it applies the events
	steps    []config.Step
	recorded int                     // the step that has the Epoch's release: the first or the last
	variants map[int]*scheduler.Core // by step
	blamed   []int                   // the steps whose rules have changed a decision
}

// newBlame returns nil if the core decides by its Epoch's own release.
func newBlame(core *scheduler.Core) (*blame, error) {
	epoch, _ := core.State().Epoch()
	rules, err := config.RulesOf(epoch)
	if err != nil || rules.Release == core.Config().Release {
		return nil, err
	}
	own, err := core.Config().ForRelease(rules.Release)
	if err != nil {
		return nil, err
	}
	b := &blame{core: core, steps: config.Steps(rules.Revision, own, core.Config()), variants: map[int]*scheduler.Core{}}
	if b.steps[0].Config != own {
		b.recorded = len(b.steps) - 1
	}
	return b, nil
}

// follow must be called after each event.
func (b *blame) follow() {
	for _, variant := range b.variants {
		variant.Follow()
	}
}

// rule names a rule that changes a decision which the other release makes differently.
// It returns "" if the decision differs under the Epoch's own release too.
func (b *blame) rule(agrees agreesFunc) (string, error) {
	defer b.dropUnusedVariants()
	releaseIsTheCause, err := b.ask(b.recorded, agrees)
	if err != nil || !releaseIsTheCause {
		return "", err
	}
	// The answer is that of the first step at low, and that of the last step at high.
	low := 0
	high := len(b.steps) - 1
	likely := b.stepsAroundBlamed()
	for high-low > 1 {
		middle := (low + high) / 2
		next := slices.IndexFunc(likely, func(step int) bool { return low < step && step < high })
		if next >= 0 {
			middle = likely[next]
		}
		agreed, err := b.ask(middle, agrees)
		if err != nil {
			return "", err
		}
		if agreed == (b.recorded == 0) {
			low = middle
		} else {
			high = middle
		}
	}
	if !slices.Contains(b.blamed, high) {
		b.blamed = append(b.blamed, high)
	}
	return b.steps[high].Rule, nil
}

func (b *blame) stepsAroundBlamed() (steps []int) {
	for _, step := range b.blamed {
		steps = append(steps, step-1, step)
	}
	return steps
}

func (b *blame) ask(step int, agrees agreesFunc) (bool, error) {
	if b.variants[step] == nil {
		variant, err := b.core.Variant(&b.steps[step])
		if err != nil {
			return false, err
		}
		b.variants[step] = variant
	}
	return agrees(b.variants[step])
}

func (b *blame) dropUnusedVariants() {
	kept := append(b.stepsAroundBlamed(), b.recorded)
	maps.DeleteFunc(b.variants, func(step int, _ *scheduler.Core) bool { return !slices.Contains(kept, step) })
}
