package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
	"github.com/berth-scheduler/berth/scheduler"
)

// loads returns each node with its present load as Before.
func (p *player) loads() map[string]Node {
	loads := map[string]Node{}
	for _, node := range p.state.Nodes() {
		loads[node.Name] = Node{Name: node.Name, Zone: zoneOf(node), Fate: FateRemoved, Before: new(p.Core().Use(node.Name))}
	}
	return loads
}

// outcome reports on all that the player did. The question's own parts are left to the caller.
func (p *player) outcome(before map[string]Node) *Plan {
	plan := &Plan{
		Steps:       append([]Step{}, p.steps...),
		Placements:  map[string]string{},
		Moves:       []Move{},
		Blockers:    append([]Blocker{}, p.blockers...),
		Nodes:       p.picture(before),
		Assumptions: p.assumptions(),
	}
	p.reportMoves(plan)
	plan.Stranded = p.stranded(p.unplaced(p.start), p.wanted)
	plan.OK = len(plan.Stranded) == 0 && len(plan.Blockers) == 0
	return plan
}

func (p *player) assumptions() []string {
	list := p.Assumptions()
	count := len(p.pendingAtStart)
	if count > 0 {
		list = append(list, fmt.Sprintf("The source has %s, which the scheduler tries first.", words.Plural(count, "pending pod")))
	}
	if len(p.Core().Config().Extenders) > 0 {
		list = append(list, "The configuration's extenders were not called.")
	}
	if slices.ContainsFunc(p.steps, func(s Step) bool { return s.Action == ActionEvict }) {
		list = append(list, "Pods are evicted one at a time, in the order of the steps, each once the last is gone and its replacement has been tried. In another order they can land elsewhere.")
	}
	if slices.ContainsFunc(p.steps, func(s Step) bool { return s.steers }) {
		list = append(list, p.steeringAssumption())
	}
	if slices.ContainsFunc(p.steps, func(s Step) bool { return s.Action == ActionScale }) {
		list = append(list, "The steps scale workloads through sizes that an autoscaler would undo. Apply or resume their autoscalers only after the last step.")
	}
	return list
}

func (p *player) picture(before map[string]Node) []Node {
	all := maps.Clone(before)
	for name, after := range p.loads() {
		node := Node{Name: name, Zone: after.Zone, Fate: cmp.Or(p.fates[name], FateStays), Before: before[name].Before, After: after.Before}
		if node.Before == nil {
			node.Fate = FateAdded
		}
		if node.Fate == FateLost {
			node.After = nil
		}
		all[name] = node
	}
	return slices.SortedFunc(maps.Values(all), func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
}

func (p *player) reportMoves(plan *Plan) {
	removals := p.Removals()[p.start:]
	landed := map[types.UID]string{} // of the pods that were removed in their turn
	for _, removal := range removals {
		landed[removal.Pod.UID] = removal.Node
	}
	destinations := map[eventlog.Ref]string{}
	for _, removal := range removals {
		move := Move{Pod: p.origin(removal.Pod).String(), Workload: removal.Workload, From: removal.Node, Cause: removal.Cause, Replacement: removal.Replacement.String()}
		move.To = landed[removal.Replacement.UID]
		pod := p.state.PodOf(removal.Replacement)
		if pod != nil && !pod.Pending() {
			move.To = pod.Node()
			plan.Placements[move.Pod] = move.To
		}
		preemptor := p.state.Pod(removal.Preemptor)
		if preemptor != nil {
			removal.Preemptor = p.origin(preemptor.Ref)
		}
		move.Preemptor = removal.Preemptor.String()
		if p.isDeletedKnowingly(&removal) {
			plan.Deleted = append(plan.Deleted, move.Pod)
		}
		destinations[removal.Pod] = move.To
		plan.Moves = append(plan.Moves, move)
	}
	for i := range plan.Steps {
		plan.Steps[i].To = destinations[plan.Steps[i].evicted]
	}
	for _, ref := range p.wanted {
		pod := p.state.PodOf(ref)
		if pod != nil && !pod.Pending() {
			plan.Placements[p.origin(ref).String()] = pod.Node()
		}
	}
}

// stranded describes the unplaced removals, and those of the wanted pods that are pending.
func (p *player) stranded(unplaced []simulate.Removal, wanted []eventlog.Ref) []Stranded {
	all := []Stranded{}
	finder := p.newMissFinder()
	listed := map[eventlog.Ref]bool{}
	for _, removal := range unplaced {
		one := p.strandedBy(&removal)
		pod := p.state.PodOf(removal.Replacement)
		if pod != nil {
			one.NearestMiss = finder.nearest(pod, one.Cause == BlockedByLocalVolume)
			listed[pod.Ref] = true
		}
		all = append(all, one)
	}
	for _, ref := range wanted {
		pod := p.state.PodOf(ref)
		if pod != nil && pod.Pending() && !listed[ref] {
			one := p.strandedPod(pod)
			one.NearestMiss = finder.nearest(pod, false)
			all = append(all, one)
		}
	}
	return all
}

func (p *player) strandedBy(removal *simulate.Removal) Stranded {
	pod := p.state.PodOf(removal.Replacement)
	if pod == nil {
		return Stranded{Pod: p.origin(removal.Pod).String(), Workload: removal.Workload, From: removal.Node, Cause: BlockedByNotReplaced, Reason: removal.Lost}
	}
	one := p.strandedPod(pod)
	one.From = removal.Node
	volume := p.localVolume(pod.Value)
	if volume != "" && removal.Cause != simulate.CausePreempted {
		one.Cause = BlockedByLocalVolume
		one.Reason = localVolumeMessage(volume)
	}
	return one
}

func (p *player) strandedPod(pod *projector.Pod) Stranded {
	one := Stranded{Pod: p.origin(pod.Ref).String(), Workload: p.WorkloadOf(pod.Value), Cause: BlockedByNoRoom}
	one.Reason = p.WhyPending(p.ctx, []*projector.Pod{pod})[0]
	if one.Pod != pod.String() {
		one.Replacement = pod.String()
	}
	return one
}

// missFinder finds nearest misses. Each takes a report on every node, so like pods share one, and the total is bounded.
type missFinder struct {
	*player
	known       map[likePods]*Miss
	reportsLeft int
}

type likePods struct {
	workload simulate.Workload
	spec     *projector.Spec
}

func (p *player) newMissFinder() *missFinder {
	const nodeReports = 5_000_000
	return &missFinder{player: p, known: map[likePods]*Miss{}, reportsLeft: nodeReports}
}

// nearest passes over the nodes that the plan takes away, unless the pod is tied to one. It returns nil if no node refuses the pod.
func (f *missFinder) nearest(pod *projector.Pod, tied bool) *Miss {
	like := likePods{workload: f.WorkloadOf(pod.Value), spec: pod.Spec}
	if miss, found := f.known[like]; found || f.reportsLeft <= 0 {
		return miss
	}
	rejected := f.rejections(pod)
	f.reportsLeft -= len(rejected)
	if len(rejected) == 0 {
		return nil
	}
	isOfUse := func(node *scheduler.NodeReport) bool {
		if tied {
			return !slices.ContainsFunc(node.Failures, func(failure scheduler.Failure) bool { return failure.Plugin == "VolumeBinding" })
		}
		return f.fates[node.Name] == ""
	}
	nearest := rejected[max(slices.IndexFunc(rejected, isOfUse), 0)]
	f.known[like] = &Miss{Node: nearest.Name, Reason: nearest.Objections()}
	return f.known[like]
}

// rejections returns the nodes that refuse a pending pod, the nearest miss first.
func (p *player) rejections(pod *projector.Pod) []*scheduler.NodeReport {
	defer p.Suppose()() // An allocator's answers must not stay in the state.
	report, err := p.Explain(p.ctx, pod.Key)
	if err != nil {
		p.Fail(err)
		return nil
	}
	return explain.Rank(report.Nodes, "").Rejected
}

// sideEffects is a sentence on the pods that are preempted or deleted, with a space before it. It is empty if there are none.
func (plan *Plan) sideEffects() (text string) {
	preempted := 0
	for _, move := range plan.Moves {
		if move.Cause == simulate.CausePreempted {
			preempted++
		}
	}
	if preempted > 0 {
		text += fmt.Sprintf(" That preempts %s.", words.Plural(preempted, "pod"))
	}
	if len(plan.Deleted) > 0 {
		text += fmt.Sprintf(" %s with no controller will not come back.", words.Plural(len(plan.Deleted), "pod"))
	}
	return text
}
