package whatif

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

// assumption is a sentence. One with %d is given the number of times that it was made.
type assumption struct {
	rank int
	text string
}

var (
	assumeOpenLoop  = assumption{0, "Each decision was made on the state that it really had, so none builds on another, and moved pods may pile onto a node that cannot hold them all. For nodes in use and waiting times, trust the closed loop."}
	assumeSimulated = assumption{0, "Once simulated, a decision takes no time to speak of, every binding succeeds at once, and victims leave without their grace period."}
	assumeArrivals  = assumption{1, "Pods and nodes arrive as recorded: no controller or autoscaler reacts, so nobody replaces a new victim, and budgets keep their recorded status. A pod runs as long as it did, counted from its simulated binding."}
	assumeSurvivors = assumption{2, "Recorded victims that are not preempted here run to the end, beside any recorded replacement (%d)."}
	assumeUnbound   = assumption{2, "Pods that were never bound in the record have no known run time: they stay until they were deleted, or to the end (%d)."}
	assumeForeign   = assumption{2, "Pods that something else placed keep their recorded node, whether or not they would still fit (%d)."}
	assumeDisplaced = assumption{2, "Pods whose node is gone are scheduled again at once, as if a controller had replaced them (%d)."}
	assumeDropped   = assumption{2, "DaemonSet and static pods go with their node (%d)."}
	assumeReplaced  = assumption{2, "Pods end when the next one of the same name arrives (%d)."}
	assumeVolumes   = assumption{2, "Volumes and devices are chosen afresh, and the recorded choices are left out. A new volume is ready at once, in its node's zone."}
	assumeAllocator = assumption{3, "The device allocator was run again, in this program's version."}
	assumeSameReply = assumption{3, "No extender was called: its recorded reply about the same pod and nodes is taken to hold (%d)."}
	assumeApproval  = assumption{3, "No extender was called: where the record has no reply about a node, it is taken to approve, with a score of 0 and the victims proposed (%d attempts)."}
	assumeNoCalls   = assumption{3, "The configuration's extenders have no say, as the log holds no replies from any."}
	assumeUnjudged  = assumption{3, "Bindings that cannot be judged, such as to a node not yet seen, count as agreeing (%d)."}
	assumeTies      = assumption{3, "The record is another scheduler's. Its binding agrees if it went to any of the top-scored nodes; once simulated, Berth breaks ties in its own way."}
)

type assumptions map[assumption]int

func (a assumptions) add(what assumption) { a[what]++ }

func (a assumptions) list() []string {
	list := []string{}
	for _, what := range slices.SortedFunc(maps.Keys(a), func(x, y assumption) int {
		if x.rank != y.rank {
			return x.rank - y.rank
		}
		return strings.Compare(x.text, y.text)
	}) {
		list = append(list, strings.Replace(what.text, "(%d", fmt.Sprintf("(%d", a[what]), 1))
	}
	return list
}

// noteUnrecorded names what an older log lacks, if the question goes beyond what the recorded rules read.
func (r *replayer) noteUnrecorded() {
	unrecorded := trim.UnrecordedBy(r.record.revision)
	var missing []string
	if r.changesCluster() {
		missing = append(missing, unrecorded.ForDrains...)
	}
	if settings := r.Core.Config; settings != nil && (settings.Release != "1.34" || len(r.Core.Registry.Plugins()) > 0) {
		missing = append(missing, unrecorded.ForScheduling...)
	}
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
	if len(settings.Extenders) > 0 && modeOf(r.record.state) != eventlog.ModeLive {
		r.notes.add(assumeNoCalls)
	}
	for _, name := range r.record.profiles {
		if !hasProfile(settings, name) {
			r.notes.add(assumption{4, "The configuration has no profile named " + name + ", so its first, " + settings.Profiles[0].Name + ", takes those pods."})
		}
	}
}
