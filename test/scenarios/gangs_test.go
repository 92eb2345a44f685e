package scenarios

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

func gangOf(name string, minimum int, topologyKey string) *schedulingv1beta1.PodGroup {
	group := &schedulingv1beta1.PodGroup{ObjectMeta: meta("default", name)}
	group.Spec.SchedulingPolicy.Gang = &schedulingv1beta1.GangSchedulingPolicy{MinCount: int32(minimum)}
	if topologyKey != "" {
		group.Spec.SchedulingConstraints = &schedulingv1beta1.PodGroupSchedulingConstraints{Topology: []schedulingv1beta1.TopologyConstraint{{Key: topologyKey}}}
	}
	return group
}

func groupKey(name string) eventlog.GroupKey {
	return eventlog.GroupKey{Kind: eventlog.KindPodGroup, Key: eventlog.Key{Namespace: "default", Name: name}}
}

func resources(cpu, memoryGi int) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(int64(cpu), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(memoryGi)<<30, resource.BinarySI),
	}
}

func memberOf(group string, index, cpu, memoryGi int) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: meta("default", fmt.Sprint(group, "-", index))}
	pod.Spec.SchedulerName = corev1.DefaultSchedulerName
	pod.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: &group}
	pod.Spec.Containers = []corev1.Container{{Name: "c", Resources: corev1.ResourceRequirements{Requests: resources(cpu, memoryGi)}}}
	return pod
}

func nodeOf(index, cpu, memoryGi int) *corev1.Node {
	node := &corev1.Node{ObjectMeta: meta("", fmt.Sprint("n", index))}
	node.Status.Allocatable = resources(cpu, memoryGi)
	completeNode(node)
	return node
}

// addGang adds a group with like members.
func (w *world) addGang(name string, members, cpu int, topologyKey string) {
	w.Put(gangOf(name, members, topologyKey))
	for i := range members {
		w.Put(memberOf(name, i, cpu, 1))
	}
}

// changeGangs is the part of a random history that is about groups. Their few names make members meet other versions of their group.
func (g *generator) changeGangs(w *world) {
	name := fmt.Sprint("g", g.IntN(4))
	switch g.IntN(10) {
	case 0:
		g.remove(w, pick(g, eventlog.KindPodGroup, eventlog.KindVolcanoPodGroup))
	case 1:
		w.Now = w.Now.Add(20 * time.Second)
	case 2, 3, 4:
		w.Put(g.group(name))
	default:
		if !w.state().HasGroups() {
			w.Put(g.group(name))
		}
		for range 1 + g.IntN(2) {
			pod := g.member(name)
			for range 1 + g.IntN(3) {
				g.serial++
				pod.Name, pod.UID = fmt.Sprint("m", g.serial), uidOf(g.serial)
				w.Put(pod)
			}
		}
	}
}

// The groups g0 and g1 are Kubernetes' own, g2 is the coscheduling plugin's and g3 is Volcano's.
var priorityOfGroup = map[string]int32{"g0": 0, "g1": 100}

func (g *generator) group(name string) eventlog.Object {
	minimum := 1 + g.IntN(5)
	custom := podgroup.Custom{ObjectMeta: meta("default", name), Spec: podgroup.CustomSpec{MinMember: int32(minimum)}}
	switch name {
	case "g2":
		if g.chance(0.3) {
			custom.Spec.MinResources = resources(1+g.IntN(12), 1)
		}
		return &podgroup.CoschedulingPodGroup{Custom: custom}
	case "g3":
		custom.Spec.MinTaskMember = map[string]int32{"head": g.Int32N(2)}
		return &podgroup.VolcanoPodGroup{Custom: custom}
	}
	group := gangOf(name, minimum, pick(g, "", "", corev1.LabelTopologyZone))
	group.Spec.Priority = new(priorityOfGroup[name])
	if g.chance(0.5) {
		group.Spec.DisruptionMode = &schedulingv1beta1.DisruptionMode{All: &schedulingv1beta1.AllDisruptionMode{}}
	}
	return group
}

func (g *generator) member(group string) *corev1.Pod {
	pod := g.pod()
	pod.Namespace = "default"
	switch group {
	case "g2":
		pod.Labels[podgroup.CoschedulingLabel] = group
	case "g3":
		pod.Annotations = map[string]string{podgroup.VolcanoAnnotation: group, podgroup.RoleKey: pick(g, "head", "worker")}
	default:
		pod.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: &group}
		pod.Spec.Priority = new(priorityOfGroup[group])
		pod.Spec.PreemptionPolicy = nil
	}
	return pod
}

// checkRun is what must hold of a group once a run has bound members.
func (w *world) checkRun(t tester, header *eventlog.GroupDecision) {
	if header.Action != eventlog.GroupBind {
		return
	}
	if status := w.Core().GroupStatus(header.Group); status.Lacking > 0 {
		t.Fatalf("%s was bound in part: %+v", header.Group.Key, status)
	}
	key := w.state().Group(header.Group).Model.TopologyKey
	for pod := range w.state().Group(header.Group).Members() {
		if key == "" || pod.Placement == nil || pod.Placement.Run != w.state().Seq()-uint64(header.Count) {
			continue
		}
		if node := projector.Find[*corev1.Node](w.state(), eventlog.KindNode, "", pod.Node()); node.Labels[key] != header.Domain {
			t.Fatalf("%s is outside the domain %q", pod.Key, header.Domain)
		}
	}
}

// checkNoGangFits is checkNothingFits for the groups.
func (w *world) checkNoGangFits(t tester, fresh *simulate.Scratch) {
	state := fresh.Core().State()
	for _, group := range state.Groups() {
		if slices.ContainsFunc(slices.Collect(group.Members()), func(pod *projector.Pod) bool { return pod.Pending() && w.evicting(pod.Key) }) {
			continue
		}
		var input scheduler.GroupInput
		run, question, err := fresh.Core().DecideGroup(group.Key, input)
		for question != nil {
			answer := question.Allocate(t.Context())
			question.Complete(answer)
			input.Answers = append(input.Answers, projector.Answer{Answer: answer})
			run, question, err = fresh.Core().DecideGroup(group.Key, input)
		}
		must(t, err)
		if run == nil {
			continue
		}
		for _, d := range run.Decisions {
			if d.Action == eventlog.ActionBind || slices.ContainsFunc(d.Victims, func(v eventlog.Ref) bool { return !state.Pod(v.Key).Terminating() }) {
				t.Fatalf("the gang %s was left pending: %s\nits last answer: %+v", group.Key.Key, describe(d), group.Last)
			}
		}
	}
}

func TestRandomHistoriesHaveEveryKindOfRun(t *testing.T) {
	seen := map[string]bool{}
	for seed := uint64(0); seed < 60 && len(seen) < 4; seed++ {
		w, _ := play(t, seed, scheduler.Options{}, func(*world) {})
		for _, run := range w.runs {
			seen[run.Header.Action.String()] = true
		}
	}
	if len(seen) < 4 {
		t.Errorf("the histories had only %v", slices.Sorted(maps.Keys(seen)))
	}
}

// packing is a small problem that can be solved without the scheduler.
type packing struct {
	nodes   []size
	members []packedMember
}

type size struct{ cpu, memory int }

type packedMember struct {
	size
	app, avoids string // it shares no node with a member whose app it avoids
}

func (g *generator) packing() packing {
	var p packing
	for range 8 {
		p.nodes = append(p.nodes, size{cpu: 1 + g.IntN(8), memory: 1 + g.IntN(8)})
	}
	largest := 3 + g.IntN(4)
	for range 8 {
		m := packedMember{size: size{cpu: 1 + g.IntN(largest), memory: 1 + g.IntN(largest)}, app: pick(g, "a", "b", "c"), avoids: pick(g, "", "", "a", "b")}
		if len(p.members) > 0 && g.chance(0.25) {
			m = pick(g, p.members...)
		}
		p.members = append(p.members, m)
	}
	return p
}

// allows reports whether the next member may go on a node, given the nodes of those before it.
func (p *packing) allows(nodes []int, node int) bool {
	m := p.members[len(nodes)]
	used := m.size
	for i, other := range p.members[:len(nodes)] {
		if nodes[i] != node {
			continue
		}
		if other.avoids == m.app || m.avoids == other.app {
			return false
		}
		used = size{cpu: used.cpu + other.cpu, memory: used.memory + other.memory}
	}
	return used.cpu <= p.nodes[node].cpu && used.memory <= p.nodes[node].memory
}

func (p *packing) solvable(nodes []int) bool {
	if len(nodes) == len(p.members) {
		return true
	}
	for node := range p.nodes {
		if p.allows(nodes, node) && p.solvable(append(nodes, node)) {
			return true
		}
	}
	return false
}

// placeWithBerth returns each member's node, or nil.
func (p *packing) placeWithBerth(t tester) (nodes []int) {
	objects := []eventlog.Object{gangOf("g", len(p.members), "")}
	for i, node := range p.nodes {
		objects = append(objects, nodeOf(i, node.cpu, node.memory))
	}
	for i, m := range p.members {
		pod := memberOf("g", i, m.cpu, m.memory)
		pod.Labels = map[string]string{"app": m.app}
		if m.avoids != "" {
			term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": m.avoids}}}
			pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}}
		}
		objects = append(objects, pod)
	}
	result, err := simulate.Run(t.Context(), objects, config.Default(config.Catalog{}), scheduler.Options{}, nil)
	must(t, err)
	if result.Bound == 0 {
		return nil
	}
	for i := range p.members {
		var node int
		_, err := fmt.Sscanf(result.Placements[fmt.Sprint("default/g-", i)], "n%d", &node)
		must(t, err)
		nodes = append(nodes, node)
	}
	return nodes
}

func TestTheSearchFindsWhatBruteForceFinds(t *testing.T) {
	solvable, found, cases := 0, 0, seeds(t, 1000)
	for seed := range cases {
		st := seeded{t, seed}
		p := (&generator{Rand: rand.New(rand.NewPCG(seed, 3))}).packing()
		nodes := p.placeWithBerth(st)
		for i, node := range nodes {
			if !p.allows(nodes[:i], node) {
				st.Fatalf("the placement %v of %+v breaks a rule", nodes, p)
			}
		}
		if p.solvable(nil) {
			solvable++
		}
		if nodes != nil {
			found++
		}
	}
	t.Logf("of %d cases, brute force places %d and Berth %d", cases, solvable, found)
	if found*100 < solvable*99 || solvable == 0 || solvable == int(cases) {
		t.Fail()
	}
}

// waitingGang returns a world with three free nodes, and the run that would bind a gang of three there.
func waitingGang(t *testing.T) (*world, *scheduler.GroupRun) {
	w := newWorld(t, config.Default(config.Catalog{}), scheduler.Options{})
	for i := range 3 {
		w.Put(nodeOf(i, 2, 8))
	}
	w.addGang("train", 3, 2, "")
	step, _ := w.next()
	return w, step.Group
}

func TestAnEpochVoidsARunThatWasCutShort(t *testing.T) {
	w, run := waitingGang(t)
	w.state().TrackChanges()
	stored := map[string][]byte{}
	for entry := range w.state().Entries() {
		stored[string(entry.Key)] = entry.Value
	}
	checkStored := func() {
		for _, change := range w.state().TakeChanges() {
			stored[string(change.Key)] = change.Value
		}
		restored, err := projector.Restore(func(yield func(projector.Entry) bool) {
			for _, key := range slices.Sorted(maps.Keys(stored)) {
				if stored[key] != nil && !yield(projector.Entry{Key: []byte(key), Value: stored[key]}) {
					return
				}
			}
		})
		must(t, err)
		if restored.Digest() != w.state().Digest() {
			t.Fatal("the changed entries do not add up to the state")
		}
	}

	w.Emit(run.Header)
	w.Emit(run.Decisions[0])
	checkStored()
	w.restart(w.Core().Config())
	checkStored()
	if open := w.state().OpenCount(); open != 0 || w.Core().GroupStatus(groupKey("train")).Ready != 3 {
		t.Fatalf("%d decisions of the void run are still open", open)
	}
	w.settle(t, false)
	checkStored()
	if status := w.Core().GroupStatus(groupKey("train")); status.Bound != 3 {
		t.Errorf("the gang was not decided again: %+v", status)
	}
	w.check(t)
}

func TestVerifyChecksTheWholeRun(t *testing.T) {
	forgeries := map[string]func(*world, *scheduler.GroupRun){
		"the decision for default/train-2 is not": func(w *world, run *scheduler.GroupRun) {
			run.Decisions[2].Node = "n0"
			w.EmitRun(run)
		},
		"the decision for the group default/train is not": func(w *world, run *scheduler.GroupRun) {
			run.Header.Count--
			run.Decisions = run.Decisions[:2]
			w.EmitRun(run)
		},
		"is cut short": func(w *world, run *scheduler.GroupRun) {
			w.Emit(run.Header)
			w.Emit(&eventlog.Tick{})
		},
		"was decided without its group": func(w *world, run *scheduler.GroupRun) { w.Emit(run.Decisions[0]) },
		"was ready and had not been": func(w *world, _ *scheduler.GroupRun) {
			low := memberOf("low", 0, 1, 1)
			low.Spec.SchedulingGroup = nil
			low.Spec.Priority = new(int32(-1))
			w.Put(low)
			d, _, err := w.Core().Decide(eventlog.KeyOf(low), nil)
			must(t, err)
			w.Emit(d)
		},
	}
	for want, forge := range forgeries {
		w, run := waitingGang(t)
		forge(w, run)
		must(t, w.Err())
		must(t, w.recording.Flush(t.Context()))
		result, err := replay.Verify(t.Context(), w.log, replay.VerifyOptions{})
		must(t, err)
		if result.OK || !strings.Contains(result.Problem.Message, want) {
			t.Errorf("got %+v, want the problem %q", result.Problem, want)
		}
	}
}

func TestASnapshotInsideARunHidesNoForgery(t *testing.T) {
	w, run := waitingGang(t)
	w.recording.SnapshotEvery = 1
	w.Emit(run.Header)
	w.Emit(run.Decisions[0])
	_, err := w.recording.Checkpoint(t.Context(), w.state())
	must(t, err)
	run.Decisions[2].Node = "n0"
	w.Emit(run.Decisions[1])
	w.Emit(run.Decisions[2])
	must(t, w.recording.Flush(t.Context()))
	result, err := replay.Verify(t.Context(), w.log, replay.VerifyOptions{Workers: 2})
	must(t, err)
	if result.OK {
		t.Error("the forged decision was not found")
	}
	start, _, err := store.Export(t.Context(), w.log, &strings.Builder{}, w.state().Seq(), store.End)
	must(t, err)
	if start.Seq != 0 {
		t.Errorf("an export of the run's last event begins after event %d", start.Seq)
	}
}

func TestAHopelessGangCostsNoTrial(t *testing.T) {
	var tried []string
	w := newWorld(t, config.Default(config.Catalog{}), scheduler.Options{Trying: func(pod *eventlog.Ref) {
		if pod != nil && strings.HasPrefix(pod.Name, "train") {
			tried = append(tried, pod.Name)
		}
	}})
	for i := range 3 {
		w.Put(nodeOf(i, 3, 8))
	}
	w.addGang("train", 4, 2, "")
	w.settle(t, false)
	logged := len(w.runs)
	for i := range 5 {
		small := memberOf("small", i, 1, 1)
		small.Spec.SchedulingGroup = nil
		w.Put(small)
		w.settle(t, false)
		tried = nil
		w.Delete(eventlog.KindPod, eventlog.KeyOf(small))
		w.Now = w.Now.Add(time.Minute)
		w.settle(t, false)
		// Only the first member is looked at, for the capacity.
		if len(tried) > 1 || len(w.runs) != logged {
			t.Fatalf("freed room that cannot help led to attempts for %v", tried)
		}
	}
}

func TestAMemberOfALargeGangHearsOfNewCountsOnlyNowAndThen(t *testing.T) {
	w := newWorld(t, config.Default(config.Catalog{}), scheduler.Options{})
	w.Put(nodeOf(0, 2, 8))
	w.addGang("train", 40, 2, "")
	w.settle(t, false)
	w.Put(nodeOf(1, 2, 8))
	if told := w.settle(t, false); len(told) != 0 || w.state().Group(groupKey("train")).Last.Fit != 2 {
		t.Errorf("%d members were told at once, and the group has %+v", len(told), w.state().Group(groupKey("train")).Last)
	}
	w.Now = w.Now.Add(2 * time.Minute)
	w.Put(nodeOf(2, 2, 8))
	if told := w.settle(t, false); len(told) != 40 {
		t.Errorf("%d members were told after two minutes", len(told))
	}
	w.check(t)
}

func TestExplainMemberComparesTheDomains(t *testing.T) {
	w := newWorld(t, config.Default(config.Catalog{}), scheduler.Options{})
	for i, rack := range []string{"a", "b", "b", "c", "c", "c"} {
		node := nodeOf(i, 2, 8)
		node.Labels["rack"] = rack
		w.Put(node)
	}
	w.addGang("train", 2, 2, "rack")
	member := w.Core().State().Group(groupKey("train")).MembersByName()[0]
	explained, err := w.Core().ExplainMember(member.Key, scheduler.GroupInput{})
	must(t, err)
	report := explained.Group
	var got []string
	for _, d := range report.Domains {
		got = append(got, fmt.Sprintf("%s %d %d %s", d.Value, d.Fit, d.Total, d.Reason))
	}
	want := []string{"a 1 0 Insufficient cpu", "b 2 156 ", "c 2 137 "}
	if !slices.Equal(got, want) || report.Run.Header.Domain != "b" {
		t.Errorf("chose %q among %q", report.Run.Header.Domain, got)
	}
}

func TestExplainNamesTheGangThatHoldsTheRoom(t *testing.T) {
	w := newWorld(t, config.Default(config.Catalog{}), scheduler.Options{})
	lone := func(i int, node string) *corev1.Pod {
		pod := memberOf("lone", i, 2, 1)
		pod.Spec.SchedulingGroup = nil
		pod.Spec.NodeName = node
		return pod
	}
	w.Put(nodeOf(0, 2, 8))
	w.Put(nodeOf(1, 2, 8))
	w.Put(lone(0, "n0"))
	w.addGang("train", 2, 2, "")
	w.settle(t, false)
	w.Now = w.Core().Due()
	w.settle(t, false)
	w.Put(lone(1, ""))
	report, err := w.Core().Explain(eventlog.KeyOf(lone(1, "")), nil)
	must(t, err)
	if !report.Nodes[0].HeldFor.IsZero() || report.Nodes[1].HeldFor != groupKey("train") {
		t.Errorf("the nodes are held for %v and %v", report.Nodes[0].HeldFor, report.Nodes[1].HeldFor)
	}
}

func TestExtendersAnswerOnceBeforeAGangIsPlaced(t *testing.T) {
	w := newExtendedWorld(t, scheduler.Rules, 3, "")
	w.Put(gangOf("train", 2, ""))
	for i := range 2 {
		pod := memberOf("train", i, 6, 1)
		pod.Spec.Containers[0].Resources.Requests["example.com/slow"] = resource.MustParse("1")
		w.Put(pod)
	}
	w.add("lower", 1, -1)
	w.run()
	w.want("train-0= train-1=", "train-0")
	approved := w.questions[0].Nodes[2]
	w.answer(only(approved))
	w.want("train-0="+approved+" train-1="+approved, "")
	w.verify()
}

func TestALiveSchedulerLetsMembersGatherBeforeItAnswers(t *testing.T) {
	w := newExtendedWorld(t, scheduler.Rules, 1, "")
	w.Put(gangOf("train", 2, ""))
	w.Put(memberOf("train", 0, 1, 1))
	w.run()
	if w.pod("train-0").Last.Seq != 0 {
		t.Fatal("the first member was answered at once")
	}
	w.Now = w.Core().Due()
	w.run()
	if !strings.Contains(w.pod("train-0").Last.Message, "default/train needs 2 pods") {
		t.Fatalf("after a moment the member has %+v", w.pod("train-0").Last)
	}
	w.verify()
}

// BenchmarkOneLargeGang decides for 1,000 like members on 5,000 nodes in 50 racks.
func BenchmarkOneLargeGang(b *testing.B) {
	w := newWorld(b, config.Default(config.Catalog{}), scheduler.Options{})
	w.Sink = nil
	for _, node := range rackedNodes() {
		w.Put(node)
	}
	w.addGang("train", 1000, 1, "rack")
	w.Core().LayOut()
	for b.Loop() {
		run, _, err := w.Core().DecideGroup(groupKey("train"), scheduler.GroupInput{})
		must(b, err)
		if run.Header.Action != eventlog.GroupBind || run.Header.Count != 1000 {
			b.Fatalf("the gang was not bound: %+v", run.Header)
		}
	}
}

// BenchmarkSmallGangs simulates 2,500 gangs of 4, each in one of 50 racks, on 5,000 nodes.
func BenchmarkSmallGangs(b *testing.B) {
	const gangs, members = 2500, 4
	objects := rackedNodes()
	for i := range gangs {
		name := fmt.Sprint("g", i)
		objects = append(objects, gangOf(name, members, "rack"))
		for j := range members {
			objects = append(objects, memberOf(name, j, 1, 4))
		}
	}
	for b.Loop() {
		result, err := simulate.Run(b.Context(), objects, config.Default(config.Catalog{}), scheduler.Options{}, nil)
		must(b, err)
		if result.Bound != gangs*members {
			b.Fatalf("%d pods were bound", result.Bound)
		}
		b.ReportMetric(gangs*members/result.DecideSeconds, "pods/s")
	}
}

func rackedNodes() (nodes []eventlog.Object) {
	for i := range 5000 {
		node := nodeOf(i, 16, 64)
		node.Labels["rack"] = fmt.Sprint("r", i%50)
		nodes = append(nodes, node)
	}
	return nodes
}

// BenchmarkLargeGangPreempts finds victims for 1,000 members on 5,000 full nodes.
func BenchmarkLargeGangPreempts(b *testing.B) {
	w := newWorld(b, config.Default(config.Catalog{}), scheduler.Options{})
	w.Sink = nil
	for i, node := range rackedNodes() {
		w.Put(node)
		for j := range 4 {
			low := memberOf("low", 4*i+j, 4, 1)
			low.Spec.SchedulingGroup = nil
			low.Spec.NodeName = node.GetName()
			low.Spec.Priority = new(int32(-1))
			w.Put(low)
		}
	}
	w.addGang("train", 1000, 8, "")
	w.Core().LayOut()
	for b.Loop() {
		run, _, err := w.Core().DecideGroup(groupKey("train"), scheduler.GroupInput{})
		must(b, err)
		if run.Header.Action != eventlog.GroupPreempt {
			b.Fatalf("the gang did not preempt: %+v", run.Header)
		}
	}
}

func TestATrialOfTheModelPlacesAGangWhole(t *testing.T) {
	w := newWorld(t, config.Default(config.Catalog{}), scheduler.Options{})
	w.Put(nodeOf(0, 2, 8))
	w.Put(nodeOf(1, 2, 8))
	model := simulate.NewModel(w.Scratch)
	for members, want := range map[int]int{2: 2, 3: 0} {
		model.BeginTrial()
		w.addGang("train", members, 2, "")
		model.Rest(t.Context())
		must(t, w.Err())
		if status := w.Core().GroupStatus(groupKey("train")); status.Bound != want {
			t.Errorf("a gang of %d on two nodes ends as %+v", members, status)
		}
		model.Rollback()
	}
}
