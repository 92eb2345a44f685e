package incident

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/replay/words"
)

var nodeVerbs = map[Topic]string{
	TopicNodesLost: "lost", TopicNodesRecovered: "recovered", TopicNodesAdded: "added", TopicNodesDeleted: "deleted",
	TopicNodesCordoned: "cordoned", TopicNodesUncordoned: "uncordoned", TopicNodesTainted: "tainted ", TopicNodesUntainted: "freed of the taint ",
}

// line puts a draft into words, and gives it its target.
func (z *summarizer) line(d draft) Line {
	nodes := d.nodes()
	line := Line{
		Topic: d.topic, Sequence: d.burst[0].Seq, Time: d.burst[0].Time, Until: d.last().Time, Count: len(d.burst), Reason: d.key,
		Nodes: nodes.names(), Zones: nodes.zones(), Pools: nodes.pools(), Workloads: d.workloads(),
	}
	switch d.topic {
	case TopicEvictions:
		z.tellEvictions(&line, d, nodes)
	case TopicRejected, TopicFailedWrites:
		z.tellFailures(&line, d)
	case TopicRollout, TopicScaled, TopicCreated, TopicDeleted:
		z.tellWorkloadChange(&line, d)
	case TopicConfiguration, TopicRestart, TopicPolicy:
		z.tellConfiguration(&line, d)
	case TopicDown, TopicCordoned, TopicPressure:
		z.tellWrongNodes(&line, d, nodes)
	case TopicPending, TopicUnreplaced, TopicStuck, TopicStranded, TopicSlowBinding:
		z.tellWrongPods(&line, d)
	case TopicGangWaiting, TopicGangShort:
		z.tellWrongGangs(&line, d)
	case TopicNotCreated, TopicPaused, TopicBudgets:
		z.tellWrongObjects(&line, d)
	default:
		z.tellNodeChange(&line, d, nodes)
	}
	length := line.Until.Sub(d.burst[0].Time)
	if length >= time.Minute {
		line.Text += " (over " + lengthText(length) + ")"
	}
	if !slices.ContainsFunc(d.burst, func(o occurrence) bool { return !o.late }) {
		line.Text += " (found after the gap)"
	}
	line.Link = z.Shell.link(line.Target)
	return line
}

func (d draft) logTarget(kind string) Target {
	return Target{View: ViewLog, Kind: kind, Since: d.burst[0].Seq, Until: d.last().Seq}
}

func (z *summarizer) tellNodeChange(line *Line, d draft, nodes nodeSet) {
	line.Count = len(nodes)
	verb := nodeVerbs[d.topic] + d.key
	if d.topic == TopicNodesCordoned {
		verb = z.cordonVerb(d, nodes)
	}
	line.Text = nodes.subject() + " " + verb + nodes.where(z.nodes.all)
	if len(d.burst) > len(nodes) {
		line.Text += fmt.Sprintf(", %d times in all", len(d.burst))
	}
	if len(nodes) == 1 {
		line.Target = explainTarget(kindNode, eventlog.Key{Name: d.burst[0].node}, z.at())
		return
	}
	line.Target = d.logTarget(kindNode)
	line.Target.Selector = nodes.selector()
}

// cordonVerb calls a node drained once pods have been evicted from it. If some are left, that is told as still wrong.
func (z *summarizer) cordonVerb(d draft, nodes nodeSet) string {
	drained := map[string]bool{}
	for _, o := range d.burst {
		if z.lastEviction[o.node] > o.Seq {
			drained[o.node] = true
		}
	}
	switch {
	case len(drained) == 0:
		return "cordoned"
	case len(drained) < len(nodes):
		return fmt.Sprintf("cordoned (%d drained)", len(drained))
	case z.movablePodsOnCordoned(nodes) > 0:
		return "cordoned and partly drained"
	default:
		return "cordoned and drained"
	}
}

func (z *summarizer) movablePodsOnCordoned(nodes nodeSet) (pods int) {
	for pod := range z.state.Pods() {
		_, isHere := nodes[pod.Node()]
		if isHere && !pod.Terminating() && !staysWithNode(pod.Value) && stateOf(z.state.Node(pod.Node())) == NodeCordoned {
			pods++
		}
	}
	return pods
}

func (z *summarizer) tellEvictions(line *Line, d draft, nodes nodeSet) {
	preemptors := map[string]int{}
	broken := map[string]bool{}
	replaced := 0
	for _, o := range d.burst {
		if o.eviction.Preemptor != "" {
			preemptors[o.eviction.preemptor.String()]++
		}
		if o.eviction.Replacement != nil && o.eviction.Replacement.Node != "" {
			replaced++
		}
		for _, budget := range o.eviction.Budgets {
			if budget.Result == BudgetBroken {
				broken[budget.Name] = true
			}
		}
	}
	predicate := causeWords[Cause(d.key)]
	if len(preemptors) > 0 {
		predicate += " for " + some(namesOf(sharesOf(preemptors)))
	} else {
		predicate += " from " + nodes.subject()
		if len(nodes) > 2 && len(line.Zones) == 1 && line.Zones[0].Count == len(nodes) {
			predicate += " in " + nodes.spread("zone", line.Zones, nil)
		}
	}
	line.Text = d.podsText(line, predicate)
	if len(broken) > 0 {
		line.Text += ", breaking the budget " + some(slices.Sorted(maps.Keys(broken)))
	}
	line.Text += "; " + outOf(replaced, len(d.burst)) + " replaced"
	line.Target = Target{View: ViewEvictions, Cause: Cause(d.key), Node: string(z.Node), Since: line.Sequence, Until: d.last().Seq}.narrowed(z.Pods)
}

// podsText says something of a line's pods: "12 pods of shop/web pending", or "20 pods pending (shop/web 12, shop/api 8)".
func (d draft) podsText(line *Line, predicate string) string {
	switch {
	case line.Count == 1 && d.burst[0].workload.Kind == kindPod:
		return fmt.Sprintf("pod %s %s", line.Workloads[0].Name, predicate)
	case len(line.Workloads) == 1:
		return fmt.Sprintf("%s of %s %s", words.Plural(line.Count, "pod"), line.Workloads[0].Name, predicate)
	case line.Workloads[0].Count == 1:
		return fmt.Sprintf("%s %s (%s)", words.Plural(line.Count, "pod"), predicate, some(namesOf(line.Workloads)))
	}
	var parts []string
	for _, share := range line.Workloads[:min(len(line.Workloads), mostNamed)] {
		parts = append(parts, fmt.Sprintf("%s %d", share.Name, share.Count))
	}
	more := len(line.Workloads) - mostNamed
	if more > 0 {
		parts = append(parts, words.Plural(more, "more workload"))
	}
	return fmt.Sprintf("%s %s (%s)", words.Plural(line.Count, "pod"), predicate, strings.Join(parts, ", "))
}

func namesOf(shares []Share) []string {
	return lists.Map(shares, func(share Share) string { return share.Name })
}

func (z *summarizer) tellFailures(line *Line, d draft) {
	if d.topic == TopicFailedWrites {
		line.Text = fmt.Sprintf("%s failed for %s: %s", words.Plural(len(d.burst), "write"), some(namesOf(line.Workloads)), brief(d.last().detail))
		line.Target = explainTarget(kindPod, d.last().pod.Key, d.last().Seq)
		return
	}
	bound := 0
	for _, o := range d.burst {
		if z.rejected[o.pod.UID] {
			bound++
		}
	}
	line.Text = fmt.Sprintf("%s: %s; %s bound since", d.podsText(line, "found no node"), strings.TrimSuffix(d.key, "."), outOf(bound, len(d.burst)))
	example := d.example(line)
	line.Target = explainTarget(kindPod, example.pod.Key, example.Seq)
}

// example returns the first occurrence of the line's largest workload.
func (d draft) example(line *Line) *occurrence {
	i := slices.IndexFunc(d.burst, func(o occurrence) bool { return o.workload.String() == line.Workloads[0].Name })
	return &d.burst[i]
}

func (z *summarizer) tellWorkloadChange(line *Line, d draft) {
	line.Count = len(line.Workloads)
	names := some(namesOf(line.Workloads))
	first := d.burst[0]
	if line.Count > 1 {
		verbs := map[Topic]string{TopicRollout: "began a rollout", TopicScaled: "scaled", TopicCreated: "created", TopicDeleted: "deleted"}
		line.Text = fmt.Sprintf("%s %s: %s", words.Plural(line.Count, "workload"), verbs[d.topic], names)
		line.Target = d.logTarget(d.controllerKinds())
		return
	}
	line.Target = z.workloadTarget(first)
	if z.workloads.deleted[first.workload] {
		line.Target.At = d.last().Seq
	}
	switch d.topic {
	case TopicRollout:
		line.Text = fmt.Sprintf("rollout of %s began; %s", names, z.workloads.progress(first.workload, d.last().detail))
		if len(d.burst) > 1 {
			line.Text = fmt.Sprintf("%d rollouts of %s; %s", len(d.burst), names, z.workloads.progress(first.workload, d.last().detail))
		}
	case TopicScaled:
		from, _, _ := strings.Cut(first.detail, " to ")
		_, to, _ := strings.Cut(d.last().detail, " to ")
		line.Text = fmt.Sprintf("%s scaled %s to %s", names, from, to)
		if len(d.burst) > 1 {
			line.Text += fmt.Sprintf(" in %d steps", len(d.burst))
		}
	default:
		line.Text = fmt.Sprintf("%s %s %s", first.workload.Kind, names, d.topic)
		line.Target = d.logTarget(first.workload.Kind)
	}
}

// controllerKinds names the kinds whose events show a burst of changes to workloads.
func (d draft) controllerKinds() string {
	kinds := map[string]bool{}
	for _, o := range d.burst {
		kind := o.workload.Kind
		if _, recorded := eventlog.ParseKind(kind); !recorded || d.topic == TopicRollout && kind != kindDeployment {
			kind = kindPod
		} else if d.topic == TopicRollout {
			kind = kindReplicaSet
		}
		kinds[kind] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(kinds)), ",")
}

// workloadTarget explains an occurrence's workload, or its pod if explain does not know the kind.
func (z *summarizer) workloadTarget(o occurrence) Target {
	if shortKinds[o.workload.Kind] == "" {
		return explainTarget(kindPod, o.pod.Key, z.at())
	}
	return explainTarget(o.workload.Kind, o.workload.Key, z.at())
}

func (z *summarizer) tellConfiguration(line *Line, d draft) {
	if d.topic == TopicPolicy {
		kind, _, _ := strings.Cut(d.key, " ")
		line.Text = d.key + ": " + some(slices.Compact(slices.Sorted(slices.Values(d.details()))))
		line.Target = d.logTarget(kind)
		return
	}
	line.Text = "a scheduler took over"
	if d.topic == TopicConfiguration {
		line.Text = "configuration changed: " + brief(strings.Join(d.details(), "; then "))
	} else if len(d.burst) > 1 {
		line.Text += fmt.Sprintf(" %d times", len(d.burst))
	}
	length := z.unrecorded(d)
	if length > 0 {
		line.Text += "; up to " + lengthText(length) + " not recorded"
	}
	line.Target = d.logTarget("")
	line.Target.Type = eventlog.TypeEpoch.String()
}

// unrecorded adds up the gaps in which a burst's Epochs lie.
func (z *summarizer) unrecorded(d draft) (length time.Duration) {
	for _, gap := range z.Coverage.Gaps {
		if slices.ContainsFunc(d.burst, func(o occurrence) bool { return o.Seq == gap.After+1 }) {
			length += gap.To.Sub(gap.From)
		}
	}
	return length
}

func (d draft) details() []string {
	return lists.Map(d.burst, func(o occurrence) string { return o.detail })
}

func (z *summarizer) tellWrongNodes(line *Line, d draft, nodes nodeSet) {
	state := string(d.topic)
	began := threadID{topic: TopicNodesCordoned}
	switch d.topic {
	case TopicPressure:
		state = "with " + d.key
		began = threadID{}
	case TopicDown:
		began.topic = TopicNodesLost
	default:
	}
	line.Time = z.sinceWhen(began, nodes)
	line.Text = nodes.subject() + " " + state + nodes.where(nodesOf(z.state))
	if d.topic == TopicCordoned {
		pods := z.movablePodsOnCordoned(nodes)
		if pods > 0 {
			line.Text += ", with " + words.Plural(pods, "pod") + " still to move"
		}
	}
	line.Target = explainTarget(kindNode, eventlog.Key{Name: d.burst[0].node}, z.at())
}

// sinceWhen returns when the first of the nodes last entered its state. It is zero if any did so before the stretch.
func (z *summarizer) sinceWhen(id threadID, nodes nodeSet) time.Time {
	entered := map[string]time.Time{}
	t := z.timeline.byID[id]
	if t != nil {
		for _, o := range t.all {
			if _, isHere := nodes[o.node]; isHere {
				entered[o.node] = o.Time
			}
		}
	}
	if len(entered) < len(nodes) {
		return time.Time{}
	}
	return slices.MinFunc(slices.Collect(maps.Values(entered)), time.Time.Compare)
}

func (z *summarizer) tellWrongPods(line *Line, d draft) {
	example := d.example(line)
	line.Target = z.workloadTarget(*example)
	switch d.topic {
	case TopicPending:
		line.Text = d.podsText(line, "pending") + ": " + d.key
		oldest := slices.MinFunc(d.burst, func(a, b occurrence) int { return z.pendingSince(a.pod).Compare(z.pendingSince(b.pod)) })
		line.Time = z.pendingSince(oldest.pod)
	case TopicStuck:
		line.Text = d.podsText(line, "stuck terminating "+d.key)
		line.Target = explainTarget(kindPod, example.pod.Key, z.at())
	case TopicUnreplaced:
		line.Text = d.podsText(line, "stuck terminating") + ", and not replaced until gone"
	case TopicStranded:
		line.Text = d.podsText(line, "still on nodes that are down or gone")
		line.Target = explainTarget(kindPod, example.pod.Key, z.at())
		if z.state.Node(example.node) != nil {
			line.Target = explainTarget(kindNode, eventlog.Key{Name: example.node}, z.at())
		}
	default:
		line.Text = d.podsText(line, "given a node, but not yet bound")
		line.Target = Target{View: ViewState, Table: "decisions", At: z.at()}
	}
}

// pendingSince is the time from which berth state counts a pod's wait, if the pod has one.
func (z *summarizer) pendingSince(pod eventlog.Ref) time.Time {
	return createdBy(z.state.Pod(pod.Key), z.timer.waiting[pod.UID]).UTC()
}

func (z *summarizer) tellWrongObjects(line *Line, d draft) {
	switch d.topic {
	case TopicNotCreated:
		line.Count = len(line.Workloads)
		line.Text = fmt.Sprintf("%s cannot create pods (%s), as when a quota is used up", some(namesOf(line.Workloads)), d.key)
		line.Target = z.workloadTarget(d.burst[0])
	case TopicPaused:
		line.Text = "bindings keep failing in namespace " + some(d.details())
		if d.key != "" {
			line.Text += ", at the webhook " + d.key
		}
		line.Target = Target{View: ViewState, Table: "pending", Namespace: d.burst[0].detail, At: z.at()}
	default:
		line.Text = words.Plural(line.Count, "disruption budget") + " not met: " + some(d.details())
		line.Target = Target{View: ViewLog, Kind: "pdb", Namespace: string(z.Pods.Namespace), Since: min(z.First, z.Last), Until: z.at()}
	}
}
