package whatif

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// Report sets what would have been beside what was.
type Report struct {
	// Differs says that a decision has another effect, or that a pod has another fate.
	Differs    bool `json:"differs"`
	ClosedLoop bool `json:"closedLoop"`
	Shadow     bool `json:"shadow,omitempty"` // the record is another scheduler's
	// NoHistory says that the source was a cluster or manifests. From and To are then of a log that was made up.
	NoHistory bool         `json:"noHistory,omitempty"`
	From      store.Moment `json:"from"`
	To        store.Moment `json:"to"`

	// Releases are the Kubernetes releases by whose rules the decisions were made again.
	Releases []string `json:"releases"`
	// Rules counts the Differences by their Rule.
	Rules map[string]int `json:"rules,omitempty"`
	// Unrecorded names what the question needs and the log is too old to hold.
	Unrecorded []string `json:"unrecorded,omitempty"`

	// Decisions counts the recorded ones that were made again, and Differences
	// lists those with another effect. The closed loop stops doing so at the first.
	Decisions     int           `json:"decisions"`
	Differences   []Difference  `json:"differences"`
	SimulatedFrom *store.Moment `json:"simulatedFrom,omitempty"` // the first event that the closed loop did not follow

	Recorded    Totals   `json:"recorded"`
	WhatIf      Totals   `json:"whatIf"`
	Moved       int      `json:"moved"` // pods that have a node in both runs, and not the same
	Pods        []Pod    `json:"pods"`  // those whose fate differs, by name
	Assumptions []string `json:"assumptions"`

	// These are set if the cluster was changed.
	LostNodes []string            `json:"lostNodes,omitempty"`
	Drains    []simulate.Drain    `json:"drains,omitempty"`
	Added     []simulate.Progress `json:"added,omitempty"`
	// Workloads are those from which the simulation took pods, as they stand at the end.
	Workloads []Workload `json:"workloads,omitempty"`

	// Unchanged is set if a closed loop simulated another cluster, configuration or release.
	Unchanged *Drift `json:"unchanged,omitempty"`
}

// Workload counts a workload's pods.
type Workload struct {
	simulate.Workload
	simulate.Count
	Lost int `json:"lost"`
}

// Blocked returns the drains that did not finish.
func (r *Report) Blocked() []simulate.Drain {
	return slices.DeleteFunc(slices.Clone(r.Drains), func(d simulate.Drain) bool { return !d.Blocked })
}

// Drift is the control run: the same simulation with nothing changed. Where it differs from the record, the change is not the cause.
type Drift struct {
	Totals
	Moved int   `json:"moved"`
	Pods  []Pod `json:"pods"`
}

// Difference is a recorded decision beside the one that would have been made.
type Difference struct {
	Sequence uint64             `json:"sequence"`
	Time     time.Time          `json:"time"`
	Recorded *eventlog.Decision `json:"recorded"`
	WhatIf   *eventlog.Decision `json:"whatIf"`
	// Rule names the behaviour or gate by which another release changes the decision. Of several, it names one.
	Rule string `json:"rule,omitempty"`
}

// Pod is a pod with two fates.
type Pod struct {
	eventlog.Ref
	Recorded Fate `json:"recorded"`
	WhatIf   Fate `json:"whatIf"`
}

// Fate is what became of a pod, or of its replacement if it had to leave its node.
// With no Node and not Pending, it was deleted before it had one, or never existed.
type Fate struct {
	Node        string  `json:"node,omitempty"`
	WaitSeconds float64 `json:"waitSeconds,omitempty"`
	Pending     bool    `json:"pending,omitempty"` // at the end
	Reason      string  `json:"reason,omitempty"`
	Preempted   bool    `json:"preempted,omitempty"`
	Preemptor   string  `json:"preemptor,omitempty"`
	// Lost says that it had to leave its node and was not replaced. Reason then says why.
	Lost bool `json:"lost,omitempty"`
}

func newReport(options *Options, recorded *record) *Report {
	return &Report{
		ClosedLoop: options.ClosedLoop, Shadow: recorded.shadow, From: recorded.start, To: recorded.end,
		Differences: []Difference{}, Pods: []Pod{}, Releases: []string{}, Rules: map[string]int{},
	}
}

func (r *Report) differ(e eventlog.Event, recorded, other *eventlog.Decision, rule string) {
	whatIf := *other
	whatIf.Cause = recorded.Cause
	whatIf.WokenBy = recorded.WokenBy
	r.Differences = append(r.Differences, Difference{Sequence: e.Seq, Time: e.Time, Recorded: recorded, WhatIf: &whatIf, Rule: rule})
	if rule != "" {
		r.Rules[rule]++
	}
}

func (r *Report) compare(recorded, other *run, simulated bool) {
	r.Recorded = totalsOf(recorded, r.From.Seq)
	r.WhatIf = totalsOf(other, r.From.Seq)
	for ref, l := range other.lives {
		was := recorded.lives[ref]
		everVictim := l.preempted != 0 || was != nil && was.preempted != 0
		if simulated && !l.ours && !everVictim {
			continue
		}
		a, b := fateOf(was), fateOf(l)
		if a.Node != b.Node || a.Pending != b.Pending || a.Preempted != b.Preempted || b.Lost {
			r.Pods = append(r.Pods, Pod{Ref: ref, Recorded: a, WhatIf: b})
		}
		if a.Node != b.Node && a.Node != "" && b.Node != "" {
			r.Moved++
		}
	}
	slices.SortFunc(r.Pods, func(a, b Pod) int { return cmp.Or(a.Compare(b.Key), cmp.Compare(a.UID, b.UID)) })
	r.Differs = len(r.Differences)+len(r.Pods)+len(r.Blocked()) > 0
}

func fateOf(l *life) (f Fate) {
	if l == nil {
		return f
	}
	f = Fate{Node: l.node, Pending: l.pending(), Preempted: l.preempted != 0, Preemptor: l.preemptor}
	if l.lost != "" {
		f.Lost = true
		f.Reason = l.lost
	} else if f.Pending {
		f.Reason = l.reason
	} else if l.node != "" {
		f.WaitSeconds = l.bound.Sub(l.arrived).Seconds()
	}
	return f
}
