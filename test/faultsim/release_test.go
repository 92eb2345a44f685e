package faultsim

import (
	"cmp"
	"math/rand/v2"

	"github.com/berth-scheduler/berth/scheduler/config"
)

var defaultSettings = config.Default(config.Catalog{})

// settingsOfNextEpoch draws the Kubernetes release. One seed in three draws again for each leader in the
// storm, so that orders are inherited across an upgrade or a rollback.
func (w *world) settingsOfNextEpoch() *config.Config {
	// A source of its own leaves a seed's workload and faults the same under every release.
	source := rand.New(rand.NewPCG(w.seed, uint64(len(w.replicas))))
	changes := w.seed%9 < 3 && w.now < storm
	if w.settings == nil || changes {
		releases := config.Releases()
		drawn := releases[source.IntN(len(releases))]
		var err error
		w.settings, err = defaultSettings.ForRelease(cmp.Or(w.release, drawn))
		w.must(err)
	}
	return w.settings
}

func (w *world) requeuesVictims() bool {
	rules := config.Rules{Revision: config.Revision, Release: w.settings.Release}
	return rules.Behaviours(w.settings.Gates).RequeuesVictimsInPreBind
}
