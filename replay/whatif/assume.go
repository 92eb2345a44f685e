package whatif

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// assumption is a sentence of the report. The sentences are listed by rank, and a %d in one stands for the
// number of times that it was made.
type assumption struct {
	rank int
	text string
}

var (
	assumeOpenLoop = assumption{rank: 0, text: "Each decision was made on the state that it really had, so none builds on another, " +
		"and moved pods may pile onto a node that cannot hold them all. For nodes in use and waiting times, trust the closed loop."}
	assumeSimulated = assumption{rank: 0, text: "Once simulated, a decision takes no time to speak of, every binding succeeds at once, and victims leave without their grace period."}
	assumeArrivals  = assumption{rank: 1, text: "Pods and nodes arrive as recorded, and controllers replace the pods that the simulation removes. " +
		"A pod runs as long as it did, counted from its simulated binding."}
	assumeForced = assumption{rank: 1, text: "Drains are run with --ignore-daemonsets, --delete-emptydir-data and --force. " +
		"Without these, kubectl refuses a node that has a pod with an emptyDir volume or with no controller."}
	assumeAtStart = assumption{rank: 1, text: "The nodes go out of service at the start of the stretch, so later pods never get to them. " +
		"To ask about one moment, give it as both --since and --until."}
	assumeDeleted   = assumption{rank: 1, text: "A node that is taken away is drained and then deleted (%d). --lose plays its failure."}
	assumeZoneLost  = assumption{rank: 1, text: "A zone that is taken away whole is lost, as with --lose. --drain plays its planned evacuation."}
	assumeSurvivors = assumption{rank: 2, text: "Recorded victims that are not preempted here run to the end, beside any recorded replacement (%d)."}
	assumeUnbound   = assumption{rank: 2, text: "Pods that were never bound in the record have no known run time: they stay until they were deleted, or to the end (%d)."}
	assumeForeign   = assumption{rank: 2, text: "Pods that something else placed keep their recorded node, whether or not they would still fit (%d)."}
	assumeDisplaced = assumption{rank: 2, text: "Pods that something else put on a node that is now out of service are scheduled by Berth (%d)."}
	assumeReplaced  = assumption{rank: 2, text: "Pods end when the next one of the same name arrives (%d)."}
	assumeVolumes   = assumption{rank: 2, text: "Volumes and devices are chosen afresh, and the recorded choices are left out. A new volume is ready at once, in its node's zone."}
	assumeAllocator = assumption{rank: 3, text: "The device allocator was run again, in this program's version."}
	assumeSameReply = assumption{rank: 3, text: "No extender was called: its recorded reply about the same pod and nodes is taken to hold (%d)."}
	assumeApproval  = assumption{rank: 3, text: "No extender was called: where the record has no reply about a node, " +
		"it is taken to approve, with a score of 0 and the victims proposed (%d attempts)."}
	assumeDefaults = assumption{rank: 3, text: "The log spells its configuration out, so what equals the old release's defaults is taken to follow the new ones. " +
		"To be exact, also give the scheduler's own --config and --feature-gates."}
	assumeNoCalls  = assumption{rank: 3, text: "The configuration's extenders have no say, as the log holds no replies from any."}
	assumeUnjudged = assumption{rank: 3, text: "Bindings that cannot be judged, such as to a node not yet seen, count as agreeing (%d)."}
	assumeTies     = assumption{rank: 3, text: "The record is another scheduler's. Its binding agrees if it went to any of the top-scored nodes; " +
		"once simulated, Berth breaks ties in its own way."}
)

func assumeScheduledFirst(pods int) string {
	return fmt.Sprintf("The source has no history, so its pending pods were scheduled first, and count as recorded (%d bound).", pods)
}

func assumeNoControl(cause error) string {
	return fmt.Sprintf("There is no control run, so the simulation's own drift is taken to be none. The log's configuration failed: %v.", cause)
}

// assumptions counts how often each was made.
type assumptions map[assumption]int

func (a assumptions) add(what assumption) { a[what]++ }

func (a assumptions) list() []string {
	list := []string{}
	byRank := func(x, y assumption) int { return cmp.Or(x.rank-y.rank, strings.Compare(x.text, y.text)) }
	for _, what := range slices.SortedFunc(maps.Keys(a), byRank) {
		list = append(list, strings.Replace(what.text, "(%d", fmt.Sprintf("(%d", a[what]), 1))
	}
	return list
}

// noteUnrecorded names what an older log lacks, if the question goes beyond what the recorded rules read.
func (r *replayer) noteUnrecorded() {
	unrecorded := trim.UnrecordedBy(r.record.revision)
	var missing []string
	if r.ChangesCluster() {
		missing = append(missing, unrecorded.ForDrains...)
	}
	laterRelease := r.Core.Release() != "" && r.Core.Release() != config.OldestRelease()
	customPlugins := r.Core.Config != nil && len(r.Core.Registry.Plugins()) > 0
	if laterRelease || customPlugins {
		missing = append(missing, unrecorded.ForScheduling...)
	}
	r.report.Unrecorded = missing
	if len(missing) > 0 {
		const text = "The stretch starts under rules revision %d, which did not record these, so they are taken to be absent: %s."
		r.notes.add(assumption{rank: 4, text: fmt.Sprintf(text, r.record.revision, strings.Join(missing, "; "))})
	}
}

func (r *replayer) noteConfiguration() {
	if r.record.shadow {
		r.notes.add(assumeTies)
	}
	settings := r.Core.Config
	if settings == nil {
		return
	}
	if len(settings.Extenders) > 0 && r.record.state.Mode() != eventlog.ModeLive {
		r.notes.add(assumeNoCalls)
	}
	for _, name := range r.record.profiles {
		if settings.Profile(name) == nil {
			text := "The configuration has no profile named " + name + ", so its first, " + settings.Profiles[0].Name + ", takes those pods."
			r.notes.add(assumption{rank: 4, text: text})
		}
	}
}
