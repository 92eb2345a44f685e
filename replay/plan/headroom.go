package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
	"github.com/berth-scheduler/berth/scheduler"
)

// HeadroomQuery asks how many more copies of something fit.
type HeadroomQuery struct {
	// Objects come from manifest.Set.Admit.
	Objects []eventlog.Object
	Preempt bool
	// Want is the count from which the answer is yes.
	Want int
}

// Headroom is how many copies fit.
type Headroom struct {
	// Unit is "pod" for a pod or a single workload, "gang" for a gang, and "set" for several workloads that are copied together.
	Unit  string `json:"unit"`
	Count int    `json:"count"`
	Pods  int    `json:"pods"`
	// Copies is how many times all that the file asks for fits.
	Copies int            `json:"copies"`
	ByNode map[string]int `json:"byNode"`
	// Next is the first pod that does not fit.
	Next *Stranded `json:"next,omitempty"`
}

// filling is the state of one run that adds copies until one does not fit.
type filling struct {
	*player
	query *HeadroomQuery
	// most is the number of copies after which the time ran out in the first run, so that the log's run ends there too.
	most     int
	unit     string
	patterns []*corev1.Pod // the pods of one unit
	stated   int           // the pods that the file asks for
	count    int
	last     []eventlog.Ref // the pods of the last copy
	full     bool
	// bound is the most units that the nodes' resources can hold. scarcest is the resource that sets it, if any does.
	bound    float64
	scarcest string
}

// Headroom adds copies, through the real queue, until one does not fit.
func (c *Cluster) Headroom(ctx context.Context, q HeadroomQuery) (*Plan, error) {
	var run *filling
	p, plan, err := c.prove(ctx, "headroom", func(p *player) {
		next := &filling{player: p, query: &q}
		if run != nil && !run.full {
			next.most = run.count
		}
		run = next
		run.fill()
	})
	if err != nil {
		return nil, err
	}
	room := &Headroom{Unit: run.unit, Count: run.count, Copies: run.count * len(run.patterns) / run.stated, ByNode: map[string]int{}}
	for _, ref := range p.wanted {
		pod := p.state.PodOf(ref)
		if pod != nil {
			room.Pods++
			room.ByNode[pod.Node()]++
		}
	}
	plan.Headroom = room
	plan.TimedOut = !run.full
	plan.OK = room.Count >= max(q.Want, 1)
	plan.Limit = run.limit(plan)
	plan.Answer = headroomAnswer(plan, run)
	plan.Assumptions = append(plan.Assumptions, "Each copy has the labels of the original, and claims of its own where the original's come from a template.")
	return plan, p.Err()
}

func (f *filling) fill() {
	if !f.alwaysFilters("NodeResourcesFit") {
		f.Fail(errors.WithHint(errors.New("a profile has no NodeResourcesFit filter, so its nodes never fill up"), "give --config a configuration that has it"))
	}
	copier := f.NewCopier(f.query.Objects)
	copier.NeverPreempts = !f.query.Preempt
	f.chooseUnit(copier.Pods)
	for f.Err() == nil {
		f.last = copier.Add(f.patterns)
		if f.count == 0 {
			f.setBound()
		}
		f.cluster.progress(f.count, max(int(f.bound), f.count+1))
		f.Rest(f.ctx)
		placed := slices.DeleteFunc(slices.Clone(f.last), f.isUnplaced)
		// A gang counts if it runs at all, which takes its minimum.
		f.full = len(placed) == 0 || len(placed) < len(f.last) && f.unit != "gang"
		if f.full {
			return
		}
		f.wanted = append(f.wanted, placed...)
		f.count++
		if f.count == f.most || f.most == 0 && f.cluster.timedOut() {
			return
		}
	}
}

func (f *filling) isUnplaced(ref eventlog.Ref) bool {
	pod := f.state.PodOf(ref)
	return pod == nil || pod.Pending()
}

func (f *filling) chooseUnit(pods []*corev1.Pod) {
	if len(pods) == 0 {
		f.Fail(errors.WithHint(errors.New("there is no pod to try"), "give a Pod, or a workload other than a DaemonSet that asks for at least one"))
		return
	}
	workloads := map[simulate.Workload]bool{}
	groups := map[eventlog.GroupKey]bool{}
	for _, pod := range pods {
		workloads[f.WorkloadOf(pod)] = true
		groups[eventlog.GroupOf(pod)] = true
	}
	f.stated = len(pods)
	f.patterns = pods
	switch {
	case len(groups) == 1 && !groups[eventlog.GroupKey{}]:
		f.unit = "gang"
	case len(groups) == 1 && len(workloads) == 1:
		f.unit = "pod"
		f.patterns = pods[:1]
	default:
		f.unit = "set"
	}
}

func (f *filling) lastPods() (pods []*projector.Pod) {
	for _, ref := range f.last {
		pod := f.state.PodOf(ref)
		if pod != nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

// limit also sets the pod that comes next.
func (f *filling) limit(plan *Plan) Limit {
	pods := f.lastPods()
	limit := Limit{Unit: f.unit + "s", Resource: f.scarcest}
	if f.scarcest != "" {
		limit.Bound = new(f.bound)
		limit.Text = fmt.Sprintf("By the nodes' resources alone, no more than %s can fit.", words.Plural(int(f.bound), f.unit))
	}
	i := slices.IndexFunc(pods, (*projector.Pod).Pending)
	if i >= 0 && f.full {
		next := f.strandedPod(pods[i])
		next.NearestMiss = f.newMissFinder().nearest(pods[i], false)
		plan.Headroom.Next = &next
		if next.NearestMiss != nil && (f.unit != "gang" || float64(f.count) >= f.bound) {
			limit.Resource = cmp.Or(commonestLack(f.rejections(pods[i])), f.scarcest)
		} else if float64(f.count) < f.bound {
			limit.Resource = ""
		}
	}
	return limit
}

// setBound is for when the first copy has been added, and has no node yet.
func (f *filling) setBound() {
	pods := f.lastPods()
	if len(pods) == 0 {
		return
	}
	nodes := f.state.Nodes()
	g := newGauge(f.player, nodes)
	reaches := newReaches(f.player, nodes)
	least := slices.Clone(g.requests(pods[0])) // what every pod of the unit asks for
	total := g.zero()
	for _, pod := range pods {
		total.add(g.requests(pod), 1)
		for r, amount := range g.requests(pod) {
			least[r] = min(least[r], amount)
		}
	}
	needed := len(pods)
	group := pods[0].Group
	if f.unit == "gang" && group != nil && group.Model != nil && group.Model.Minimum < needed {
		needed = group.Model.Minimum
		total = g.zero()
		total.add(least, float64(needed))
	}
	room := g.zero()
	slots := 0.0
	for i, node := range nodes {
		if !slices.ContainsFunc(pods, func(pod *projector.Pod) bool { return reaches.of(pod).allows[i] }) {
			continue
		}
		free := g.free(node.Name)
		if f.query.Preempt {
			free, _ = g.split(f.Core().Use(node.Name))
		}
		room.add(free, 1)
		fit, _ := timesCovered(free, least)
		slots += fit
	}
	bound, scarcest := timesCovered(room, total)
	if scarcest >= 0 {
		f.bound = min(bound, math.Floor(slots/float64(needed)))
		f.scarcest = string(g.resources[scarcest])
	}
}

// timesCovered returns how many times a demand fits in some room, and the resource that runs out. That is -1 if none does.
func timesCovered(room, demand amounts) (times float64, scarcest int) {
	times = math.Inf(1)
	scarcest = -1
	for r := range room {
		if demand[r] > 0 && room[r]/demand[r] < times {
			times = room[r] / demand[r]
			scarcest = r
		}
	}
	return math.Floor(times), scarcest
}

// commonestLack returns the resource, or else the plugin, for which most of the nodes that a pod is meant for refuse it.
func commonestLack(rejected []*scheduler.NodeReport) string {
	counts := map[string]int{}
	for _, node := range rejected {
		if !node.Meant() && len(counts) > 0 || slices.ContainsFunc(node.Failures, func(f scheduler.Failure) bool { return f.OutOfService() }) {
			continue
		}
		for _, failure := range node.Failures {
			for name := range failure.Cause.Missing {
				counts[string(name)]++
			}
			if len(failure.Cause.Missing) == 0 {
				counts[failure.Plugin]++
			}
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
}

func headroomAnswer(plan *Plan, run *filling) string {
	room := plan.Headroom
	answer := "There is room for " + words.Plural(room.Count, "more "+room.Unit)
	switch {
	case plan.TimedOut:
		answer = "There is room for at least " + words.Plural(room.Count, "more "+room.Unit)
	case room.Count == 0:
		answer = "There is no room for another " + room.Unit
	}
	switch {
	case room.Count == 0:
	case room.Unit != "pod":
		answer += fmt.Sprintf(" (%s) on %s", words.Plural(room.Pods, "pod"), words.Plural(len(room.ByNode), "node"))
	case run.stated > 1 && room.Copies > 0:
		answer += fmt.Sprintf(" (%s the %d that the file asks for) on %s", words.Plural(room.Copies, "time"), run.stated, words.Plural(len(room.ByNode), "node"))
	default:
		answer += " on " + words.Plural(len(room.ByNode), "node")
	}
	if !plan.OK && run.query.Want > 1 {
		answer += fmt.Sprintf(", and %d are wanted", run.query.Want)
	}
	answer += "."
	if plan.Limit.Resource != "" && !plan.TimedOut {
		answer += " The limit is " + plan.Limit.Resource + "."
	}
	return answer + plan.sideEffects()
}
