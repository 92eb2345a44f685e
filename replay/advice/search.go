package advice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

// These bound the cost of a search and the length of its answer.
const (
	maxNodes   = 5  // that each part of the search looks at
	maxChanges = 6  // in one piece of advice
	maxTrials  = 40 // before the last resort, which gets as many again
	maxAdvice  = 3
)

// search is the work on one pod.
type search struct {
	scratch *simulate.Scratch
	state   *projector.State
	key     eventlog.Key
	pod     *corev1.Pod
	owners  *census.Owners
	asked   string                  // the node on which the pod is to fit; empty if any will do
	gang    *eventlog.GroupDecision // the answer for the pod's group as things are; nil for a lone pod

	trialsLeft int
	outcomes   map[string]outcome // by the node and the changes that were tried
	found      []Advice
	// fitsElsewhere says of the running pods that were tried whether another node would take their replacements.
	fitsElsewhere map[eventlog.Key]bool
}

// For returns the advice for a pending pod that fits nowhere, the mildest first. For any other pod it returns none.
// If node is not empty, it instead says how the pod could fit on that node, wherever else it fits.
//
// The scratch is left as it was, and its Sink gets no event. Extenders are not asked.
func For(ctx context.Context, scratch *simulate.Scratch, pod eventlog.Key, node string) ([]Advice, error) {
	rollBack := scratch.Suppose() // even the first attempt may add the device allocator's answer
	defer rollBack()
	report, err := scratch.Explain(ctx, pod)
	if err != nil {
		return nil, err
	}
	if node == "" && report.Decision.Action != eventlog.ActionReject {
		return nil, nil
	}
	state := scratch.Core().State()
	s := &search{
		scratch: scratch, state: state, key: pod, pod: state.Pod(pod).Value, owners: census.NewOwners(state), asked: node,
		outcomes: map[string]outcome{}, fitsElsewhere: map[eventlog.Key]bool{},
	}
	if report.Group != nil {
		s.gang = report.Group.Run.Header
		if node == "" && s.gang.Reason == eventlog.GroupAwaitsVictims {
			return nil, nil
		}
	}
	var misses []*scheduler.NodeReport
	for i := range report.Nodes {
		if r := &report.Nodes[i]; !r.Feasible && (node == "" || r.Name == node) {
			misses = append(misses, r)
		}
	}
	slices.SortStableFunc(misses, scheduler.CompareMisses)
	s.run(ctx, misses)
	return s.found, cmp.Or(scratch.Err(), ctx.Err())
}

func (s *search) run(ctx context.Context, misses []*scheduler.NodeReport) {
	meant := slices.DeleteFunc(slices.Clone(misses), func(r *scheduler.NodeReport) bool { return !r.Meant() })
	s.trialsLeft = s.trialBudget()
	s.tryRollout(ctx, meant)
	switch {
	case s.asked != "":
	case s.gang != nil:
		s.tryForGang(ctx, meant)
		s.trialsLeft = s.trialBudget()
	default:
		s.tryNewNode(ctx, meant)
	}
	for _, miss := range firstOfEachKind(meant, objectors) {
		s.repair(ctx, miss, preference{ceiling: disruptive, editPod: true})
		s.repair(ctx, miss, preference{ceiling: disruptive})
	}
	s.keepBest()
	if len(s.found) > 0 && harmOf(s.found[0].Changes) == mild {
		return
	}
	s.tryLastResort(ctx, misses)
}

// tryLastResort adds at most one piece of advice that drops an isolation rule.
func (s *search) tryLastResort(ctx context.Context, misses []*scheduler.NodeReport) {
	better := s.found
	s.found = nil
	s.trialsLeft = s.trialBudget()
	others := slices.DeleteFunc(slices.Clone(misses), (*scheduler.NodeReport).Meant)
	meant := misses[:len(misses)-len(others)]
	for _, miss := range slices.Concat(firstOfEachKind(meant, objectors), firstOfEachKind(others, objectors)) {
		s.repair(ctx, miss, preference{ceiling: lastResort, editPod: true})
	}
	s.found = slices.DeleteFunc(s.found, func(a Advice) bool { return !a.LastResort })
	s.keepBest()
	s.found = append(better, s.found[:min(len(s.found), 1)]...)
}

// keepBest sorts what was found, and keeps the first advice for each set of actions.
func (s *search) keepBest() {
	// A new node costs money, so it yields to advice that is otherwise as good.
	addsNode := func(a Advice) int {
		return len(slices.DeleteFunc(actions(a), func(x Action) bool { return x != AddNode && x != AddNodes }))
	}
	slices.SortStableFunc(s.found, func(a, b Advice) int {
		return cmp.Or(cmp.Compare(harmOf(a.Changes), harmOf(b.Changes)), len(a.Changes)-len(b.Changes), addsNode(a)-addsNode(b))
	})
	var best []Advice
	for _, a := range s.found {
		repeats := slices.ContainsFunc(best, func(b Advice) bool { return slices.Equal(actions(a), actions(b)) })
		if !repeats && len(best) < maxAdvice {
			best = append(best, a)
		}
	}
	s.found = best
}

func actions(a Advice) []Action {
	list := lists.Map(a.Changes, func(c Change) Action { return c.Action })
	slices.Sort(list)
	return slices.Compact(list)
}

// firstOfEachKind returns the first node of each kind, for up to maxNodes kinds.
func firstOfEachKind(nodes []*scheduler.NodeReport, kindOf func(*scheduler.NodeReport) string) []*scheduler.NodeReport {
	kinds := lists.GroupBy(nodes, kindOf)
	return lists.Map(kinds[:min(len(kinds), maxNodes)], func(alike []*scheduler.NodeReport) *scheduler.NodeReport { return alike[0] })
}

// objectors is equal for nodes that the same plugins reject.
func objectors(node *scheduler.NodeReport) (kind string) {
	for i := range node.Failures {
		kind += fmt.Sprint(node.Failures[i].Plugin, node.Failures[i].Cause.Distance, " ")
	}
	return kind
}

// tryNewNode looks for a node of which one more would do.
func (s *search) tryNewNode(ctx context.Context, meant []*scheduler.NodeReport) {
	if isDaemon(s.pod) {
		return
	}
	kindOf := func(r *scheduler.NodeReport) string {
		node := s.state.Node(r.Name)
		size := node.Status.Allocatable
		return fmt.Sprint(node.Labels[corev1.LabelTopologyZone], size.Cpu().MilliValue(), size.Memory().Value()>>30, len(size), objectors(r))
	}
	for _, like := range firstOfEachKind(meant, kindOf) {
		if len(s.deadZone(s.state.Node(like.Name))) > 1 {
			continue // no node starts in a zone that is down
		}
		change := Change{Action: AddNode, Text: "one more node like " + like.Name, Nodes: []string{like.Name}}
		proved := s.prove(ctx, []Change{change}, NewNode)
		if proved {
			return
		}
	}
}

// preference says which remedy to take where there are several.
type preference struct {
	ceiling harm
	editPod bool // rather than change the cluster
}

// repair adds one remedy after another until the pod fits, and records that advice. It gives up at an objection that has none left.
func (s *search) repair(ctx context.Context, miss *scheduler.NodeReport, prefer preference) {
	var changes []Change
	failures := miss.Failures
	for len(changes) < maxChanges && len(failures) > 0 {
		remedy, ok := s.nextRemedy(ctx, miss.Name, failures, changes, prefer)
		if !ok {
			return
		}
		changes = append(changes, remedy)
		result := s.try(ctx, changes, miss.Name)
		if result.node != "" {
			s.prove(ctx, s.withoutNeedless(ctx, changes, miss.Name), miss.Name)
			return
		}
		failures = result.failures
	}
}

// nextRemedy returns a remedy for the first failure. It is false if any of them has none.
func (s *search) nextRemedy(ctx context.Context, node string, failures []scheduler.Failure, made []Change, prefer preference) (next Change, ok bool) {
	for i := range slices.Backward(failures) {
		remedies := slices.DeleteFunc(s.remedies(ctx, s.state.Node(node), &failures[i], made), func(c Change) bool {
			return c.harm > prefer.ceiling || slices.ContainsFunc(made, func(m Change) bool { return m.Text == c.Text })
		})
		if len(remedies) == 0 {
			return Change{}, false
		}
		next = remedies[max(0, slices.IndexFunc(remedies, func(c Change) bool { return c.editsPod() == prefer.editPod }))]
	}
	return next, true
}

// withoutNeedless leaves out each change without which the pod is placed all the same.
func (s *search) withoutNeedless(ctx context.Context, changes []Change, node string) []Change {
	for i := len(changes) - 2; i >= 0; i-- { // the last one is what made the pod fit
		fewer := slices.Delete(slices.Clone(changes), i, i+1)
		result := s.try(ctx, fewer, node)
		if result.node != "" {
			changes = fewer
		}
	}
	return changes
}

// prove records changes as advice if they place the pod, and reports whether they do.
func (s *search) prove(ctx context.Context, changes []Change, node string) bool {
	result := s.try(ctx, changes, node)
	switch {
	case result.node == "":
	case s.gang != nil:
		s.found = append(s.found, s.newGangAdvice(changes, result.node))
	default:
		s.found = append(s.found, newAdvice(changes, result.node, s.asked))
	}
	return result.node != ""
}

// podsWhere returns the pods that hold room on a node and pass a test, by name.
func (s *search) podsWhere(wanted func(*projector.Pod) bool) []*projector.Pod {
	return s.state.PodsWhere(func(pod *projector.Pod) bool { return pod.Node() != "" && wanted(pod) })
}
