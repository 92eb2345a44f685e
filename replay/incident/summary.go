package incident

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
)

// ScreenLines is the Limit with which a summary, its headings and notes included, fits a wide screen of 40 rows.
const ScreenLines = 30

// fewestLines is as far as a summary shrinks to fit a screen. With fewer, it would leave out causes or effects.
const fewestLines = 10

// SummaryRequest asks for a summary.
type SummaryRequest struct {
	Query
	// Limit is the most lines that Timeline and StillWrong may have together, though each may have two. 0 is no limit.
	Limit int
	// Fits, if set, is asked whether a summary fits its reader's screen. The limit is lowered until it does.
	Fits  func(*Summary) bool
	Shell Shell
	// Core gives the plugins that say why a pod has not been tried.
	Core scheduler.Options
}

// Summary tells a stretch of a log.
type Summary struct {
	Stretch
	Timeline    []Line `json:"timeline"`   // in order of time, and then the waits
	StillWrong  []Line `json:"stillWrong"` // at the end of the stretch, the gravest first
	Waits       *Waits `json:"waits"`
	WaitsBefore *Waits `json:"waitsBefore"` // nil if the log begins with the stretch
}

// Line is one line of a summary.
type Line struct {
	Topic Topic  `json:"topic"`
	Text  string `json:"text"`
	// Sequence and Time are those of its first event, and Until is the time of its last. A line on what is still
	// wrong has only a Time, which says since when, and only if that is known.
	Sequence uint64    `json:"sequence,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	Until    time.Time `json:"until,omitzero"`
	// Count is of nodes, pods or workloads, whichever the text counts first.
	Count int `json:"count"`
	// Reason is an eviction's cause, a pending pod's reason, or a taint.
	Reason    string   `json:"reason,omitempty"`
	Nodes     []string `json:"nodes,omitempty"`
	Zones     []Share  `json:"zones,omitempty"` // of the nodes
	Pools     []Share  `json:"pools,omitempty"`
	Workloads []Share  `json:"workloads,omitempty"`
	Link
}

// Summarize reads a stretch once, and tells what changed, what followed, and what is still wrong.
func Summarize(ctx context.Context, src *source.Source, request SummaryRequest) (*Summary, error) {
	stretch, err := request.resolve(ctx, src)
	if err != nil {
		return nil, err
	}
	summary := &Summary{Stretch: stretch}
	z := newSummarizer(&request, stretch)
	walks, ctx := errgroup.WithContext(ctx)
	walks.Go(func() (err error) {
		summary.WaitsBefore, err = earlierWaits(ctx, src.Log, &request.Query, stretch.First, stretch.Coverage)
		return err
	})
	walks.Go(func() (err error) {
		z.state, err = walk(ctx, src.Log, stretch.First, stretch.Last, z)
		return err
	})
	if err := walks.Wait(); err != nil {
		return nil, err
	}
	summary.Waits = z.timer.result(stretch.Coverage.From, stretch.Coverage.To)
	problems := z.stillWrong()
	z.write(summary, problems)
	for z.Fits != nil && z.Limit > fewestLines && !z.Fits(summary) {
		z.Limit--
		z.write(summary, problems)
	}
	return summary, nil
}

// summarizer gathers a summary's occurrences.
type summarizer struct {
	*SummaryRequest
	Stretch
	state *projector.State // at the end

	timeline  timeline
	nodes     nodeWatcher
	workloads workloadWatcher
	finder    evictionFinder
	timer     waitTimer
	reasons   reasonCache
	// rejected holds the pods that have found no node, and says which of them were bound later.
	rejected map[types.UID]bool
	// lastEviction is the last event at which a pod was evicted or deleted from each node while it was cordoned.
	lastEviction map[string]uint64
	// pendingMembers counts the pending pods that are told of as their gangs.
	pendingMembers int
}

func newSummarizer(request *SummaryRequest, stretch Stretch) *summarizer {
	z := &summarizer{SummaryRequest: request, Stretch: stretch, reasons: reasonCache{}, rejected: map[types.UID]bool{}, lastEviction: map[string]uint64{}}
	z.nodes = nodeWatcher{query: &request.Query, timeline: &z.timeline}
	z.workloads = workloadWatcher{query: &request.Query, timeline: &z.timeline}
	z.timer = waitTimer{query: &request.Query}
	return z
}

func (z *summarizer) begin(state *projector.State) {
	z.nodes.begin(state)
	z.workloads.begin(state)
	z.finder.begin(state)
	z.timer.begin(state)
	for pod := range state.Pods() {
		if pod.Last.Seq != 0 || markedUnschedulable(pod.Value) {
			z.rejected[pod.UID] = false
		}
	}
}

func (z *summarizer) visit(s *step) bool {
	z.timer.visit(s)
	e := z.finder.see(s)
	if e != nil {
		z.seeEviction(s, e)
	}
	switch body := s.Body.(type) {
	case *eventlog.Observed:
		z.seeObject(s)
	case *eventlog.Decision:
		if body.Action == eventlog.ActionReject || body.Action == eventlog.ActionError {
			z.seeRejection(s, s.state.Pod(body.Pod.Key), body.Message)
		}
	case *eventlog.Outcome:
		z.seeOutcome(s, body)
	case *eventlog.Epoch:
		z.seeEpoch(s, body)
	}
	return true
}

func (z *summarizer) seeObject(s *step) {
	switch s.observed.Kind {
	case eventlog.KindPod:
		z.seePod(s)
	case eventlog.KindNode:
		z.nodes.see(s)
	case eventlog.KindReplicaSet:
		z.workloads.seeReplicaSet(s)
	case eventlog.KindDeployment, eventlog.KindStatefulSet, eventlog.KindDaemonSet, eventlog.KindReplicationController:
		z.workloads.seeController(s)
	case eventlog.KindPriorityClass, eventlog.KindStorageClass, eventlog.KindRuntimeClass, eventlog.KindDeviceClass, eventlog.KindPodDisruptionBudget:
		inScope := s.observed.Namespace == "" || z.Pods.Namespace.Matches(s.observed.Namespace)
		if inScope && changesPolicy(s) {
			change := s.observed.Kind.String() + " " + s.observed.Op.String()
			z.timeline.add(TopicPolicy, change, occurrence{Moment: s.moment(), late: s.late(), detail: s.observed.String()})
		}
	default:
	}
}

func (z *summarizer) seePod(s *step) {
	z.workloads.seePod(s)
	if s.podBound() {
		if _, wasRejected := z.rejected[s.pod.UID]; wasRejected {
			z.rejected[s.pod.UID] = true
		}
	}
	// Another scheduler's attempts show only in the pod's condition, whose message is not recorded.
	if s.pod != nil && s.pod.Pending() && s.pod.Last.Seq == 0 && s.pod.Nominated == "" && !s.late() && markedUnschedulable(s.pod.Value) {
		z.seeRejection(s, s.pod, "marked Unschedulable by another scheduler")
	}
}

func markedUnschedulable(pod *corev1.Pod) bool {
	return trim.ScheduledReason(pod) == corev1.PodReasonUnschedulable
}

func (z *summarizer) seeEviction(s *step, e *Eviction) {
	if e.NodeState == NodeCordoned && (e.Cause == CauseEvictionAPI || e.Cause == CauseDeletion) {
		z.lastEviction[e.Node] = s.Seq
	}
	if z.keepsVictim(s, e) {
		o := occurrence{Moment: e.Moment, late: e.Unrecorded, node: e.Node, place: e.Place, workload: e.Workload, eviction: e}
		z.timeline.add(TopicEvictions, string(e.Cause), o)
	}
}

// seeRejection counts each pod once, with its first reason. A preemptor that waits for its victims has found a node.
func (z *summarizer) seeRejection(s *step, pod *projector.Pod, message string) {
	_, counted := z.rejected[pod.UID]
	if counted || pod.Nominated != "" || !z.Pods.Matches(pod.Key, pod.Value.Labels) {
		return
	}
	z.rejected[pod.UID] = false
	z.timeline.add(TopicRejected, z.reasons.of(message), occurrence{Moment: s.moment(), workload: workloadOf(pod.Value), pod: pod.Ref})
}

func (z *summarizer) seeOutcome(s *step, outcome *eventlog.Outcome) {
	if outcome.Result != eventlog.ResultFailed || outcome.Error == "" {
		return
	}
	pod := s.state.Pod(outcome.Pod)
	if pod != nil && z.Pods.Matches(pod.Key, pod.Value.Labels) {
		o := occurrence{Moment: s.moment(), workload: workloadOf(pod.Value), pod: pod.Ref, detail: outcome.Error}
		z.timeline.add(TopicFailedWrites, outcome.Webhook, o)
	}
}

func (z *summarizer) seeEpoch(s *step, epoch *eventlog.Epoch) {
	if s.oldEpoch == nil {
		return
	}
	o := occurrence{Moment: s.moment(), detail: epochChanges(s.oldEpoch, epoch)}
	if o.detail == "" {
		z.timeline.add(TopicRestart, "", o)
	} else {
		z.timeline.add(TopicConfiguration, "", o)
	}
}

// write shares the lines out. What is still wrong may take half, or more if the timeline leaves more. One is for the waits.
func (z *summarizer) write(summary *Summary, problems *timeline) {
	const least = 2
	limit := 0
	if z.Limit > 0 {
		limit = max(z.Limit/2, z.Limit-z.timeline.cut()-1, least)
	}
	wrong, omitted := problems.fit(limit)
	summary.StillWrong = z.lines(wrong, omitted)

	if z.Limit > 0 {
		limit = max(z.Limit-len(summary.StillWrong)-1, least)
	}
	happened, omitted := z.timeline.fit(limit)
	slices.SortStableFunc(happened, func(a, b draft) int { return cmp.Compare(a.burst[0].Seq, b.burst[0].Seq) })
	summary.Timeline = z.lines(happened, omitted)
	if summary.Waits.Pods > 0 {
		summary.Timeline = append(summary.Timeline, z.waitsLine(summary.Waits, summary.WaitsBefore, problems.total(TopicPending)+z.pendingMembers))
	}
}

func (z *summarizer) lines(kept, omitted []draft) []Line {
	lines := []Line{}
	for _, d := range kept {
		lines = append(lines, z.line(d))
	}
	if len(omitted) > 0 {
		target := Target{View: ViewSummary, Node: string(z.Node), Since: min(z.First, z.Last), Until: z.Last}.narrowed(z.Pods)
		text := fmt.Sprintf("... and %d more lines", len(omitted))
		lines = append(lines, Line{Topic: TopicOmitted, Text: text, Count: len(omitted), Link: z.Shell.link(target)})
	}
	return lines
}

// waitsLine also counts the pending pods, whose waits are often the longest and are in no percentile yet.
func (z *summarizer) waitsLine(waits, before *Waits, pending int) Line {
	text := "waits: " + waits.String()
	if pending > 0 {
		text += fmt.Sprintf(", %d still pending", pending)
	}
	if before == nil {
		text += "; no earlier stretch to compare"
	} else {
		text += fmt.Sprintf("; the %s before: %s", lengthText(before.To.Sub(before.From)), before)
	}
	return Line{Topic: TopicWaits, Text: text, Count: waits.Pods, Link: z.Shell.link(explainTarget(kindPod, z.timer.slowest, z.at()))}
}

// at is the moment for a target about the end of the stretch. If no end was asked for, the newest answer is the useful one.
func (z *summarizer) at() uint64 {
	if z.Until == "" {
		return 0
	}
	return z.Last
}
