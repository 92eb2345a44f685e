package plan_test

import (
	"context"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/plan"
)

func smallPacking(name string, nodes, seed int) perfect {
	f := familyNamed(name)
	f.nodes = nodes
	return f.generate(seed)
}

// twiceAsLarge has each node of a packing twice, and the pods scattered over them.
func twiceAsLarge(t *testing.T, best perfect) []eventlog.Object {
	return scattered(t, admit(nodesOf(slices.Concat(best.nodes, best.nodes))+best.workloads, nil))
}

func steers(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Assumptions, func(text string) bool { return strings.Contains(text, "cordoned for a while") })
}

// A protected pod has replicas that may move, on its own node too. An idle node is cordoned and must stay.
func TestARearrangementLeavesAloneWhatMustNotMove(t *testing.T) {
	best := smallPacking("unevenZones", 24, 0)
	idle := strings.Replace(node("a999", 16, "annotations: {karpenter.sh/do-not-disrupt: 'true'},"), "status:", "spec: {unschedulable: true}, status:", 1)
	tolerant := deployment("tolerant", 2, "memory: 1Mi", "tolerations: [{operator: Exists}],")
	objects := scattered(t, admit(nodesOf(slices.Concat(best.nodes, best.nodes))+best.workloads+tolerant, nil))
	objects = append(objects, admit(idle, nil)...)
	protected := map[string]bool{}
	for _, object := range objects {
		if pod, isPod := object.(*corev1.Pod); isPod && pod.Spec.NodeName[1:] < "006" && pod.Labels["index"] == "1" {
			pod.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
			protected[eventlog.KeyOf(pod).String()] = true
		}
	}
	cluster := load(t, defaults(), objects)
	p := must(cluster.Remove(t.Context(), plan.RemoveQuery{}))
	checkEnd(t, p, objects)
	if !steers(p) || len(protected) == 0 {
		t.Fatalf("with %d protected pods, the plan moves none into an arrangement: %s", len(protected), p.Answer)
	}
	for _, move := range p.Moves {
		if protected[move.Pod] {
			t.Errorf("%s is evicted", move.Pod)
		}
	}

	again := must(cluster.Remove(t.Context(), plan.RemoveQuery{}))
	if !reflect.DeepEqual(again.Moves, p.Moves) {
		t.Error("the same question has another plan")
	}
	plain := must(cluster.Remove(t.Context(), plan.RemoveQuery{NodeByNode: true}))
	if steers(plain) || !plain.Remove.NodeByNode {
		t.Error("a plan that must go node by node does not")
	}
}

func TestNoPodIsMovedFromANodeThatMustNotBeDisrupted(t *testing.T) {
	objects := twiceAsLarge(t, smallPacking("unevenZones", 15, 0))
	isProtected := func(node string) bool { return node[1:] < "004" }
	for _, object := range objects {
		if node, isNode := object.(*corev1.Node); isNode && isProtected(node.Name) {
			node.Annotations["karpenter.sh/do-not-disrupt"] = "true"
		}
	}
	p := must(load(t, defaults(), objects).Remove(t.Context(), plan.RemoveQuery{}))
	checkEnd(t, p, objects)
	for _, move := range p.Moves {
		if isProtected(move.From) {
			t.Errorf("%s is evicted from %s", move.Pod, move.From)
		}
	}
}

// Such a pod finds room only on the way, on a node that is about to go.
func TestAPendingPodWithNoControllerIsNeverEvicted(t *testing.T) {
	for seed, cpu := range []int{12, 15} {
		objects := append(twiceAsLarge(t, smallPacking("unevenZones", 12, seed)), admit(pod("bare-1", "", cpu, "", ""), nil)...)
		p := must(load(t, defaults(), objects).Remove(t.Context(), plan.RemoveQuery{}))
		if !p.OK || slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return s.Pod == "default/bare-1" }) {
			t.Errorf("with %d cpus: %s", cpu, p.Answer)
		}
	}
}

// packedAddition is a question whose best plan needs cordons.
func packedAddition(t *testing.T) (*plan.Cluster, plan.AddQuery) {
	best := smallPacking("otherRules", 15, 0)
	objects := admit(nodesOf(best.nodes[:3]), nil)
	return load(t, defaults(), objects), plan.AddQuery{Shapes: shapesOf(best.offered), Objects: admit(best.workloads, objects)}
}

func TestAddSaysWhatItsCordonsMeanAndCanDoWithout(t *testing.T) {
	cluster, q := packedAddition(t)
	packed := must(cluster.Add(t.Context(), q))
	assumed := strings.Join(packed.Assumptions, " ")
	if !steers(packed) || !strings.Contains(assumed, "autoscaler would undo") {
		t.Errorf("the plan assumes: %s", assumed)
	}
	q.NoCordons = true
	plain := must(cluster.Add(t.Context(), q))
	if !plain.OK || slices.ContainsFunc(plain.Steps, func(s plan.Step) bool { return s.Action == plan.ActionCordon }) {
		t.Errorf("without cordons: %s", plain.Answer)
	}
}

// fuse is a context that is cancelled once it has been asked so many times.
type fuse struct {
	context.Context
	asked atomic.Int64
	most  int64
}

func (f *fuse) Err() error {
	if f.asked.Add(1) > f.most {
		return context.Canceled
	}
	return nil
}

func TestASearchCanBeCancelledAtAnyPoint(t *testing.T) {
	large := load(t, defaults(), twiceAsLarge(t, smallPacking("large", 12, 1)))
	small, q := packedAddition(t)
	for name, ask := range map[string]func(context.Context) (*plan.Plan, error){
		"remove": func(ctx context.Context) (*plan.Plan, error) { return large.Remove(ctx, plan.RemoveQuery{}) },
		"add":    func(ctx context.Context) (*plan.Plan, error) { return small.Add(ctx, q) },
	} {
		whole := &fuse{Context: t.Context(), most: math.MaxInt64}
		if !steers(must(ask(whole))) {
			t.Fatalf("%s does not come to an arrangement", name)
		}
		points := int64(24)
		if testing.Short() {
			points = 1
		}
		for point := range points {
			// The arrangement is in the last part.
			most := whole.asked.Load() * (3*points + point) / (4*points + 1)
			_, err := ask(&fuse{Context: t.Context(), most: most})
			if !errors.Is(err, context.Canceled) {
				t.Errorf("%s, cancelled at point %d: %v", name, point, err)
			}
		}
	}
}
