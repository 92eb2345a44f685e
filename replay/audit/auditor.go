package audit

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/journal"
)

// auditor folds events, and begins and ends findings as the verdicts change.
type auditor struct {
	rules []*Rule
	state *projector.State
	// notify is called when a finding begins, and again when it ends.
	notify func(*Finding)

	// placed is nil until the first moment that can be judged. In a gap it stays as it was before.
	placed *placements
	// judged is the last moment that was judged.
	judged store.Moment
	// missed is nil except in a gap, where it gathers what the new writer catches up with.
	missed map[objectID]*change
	// podCount is the number of pods that were judged.
	podCount int
	// current is the last event's change. It is reused, since most events cause nothing.
	current change
}

// judging reports whether the last event's moment was judged.
func (a *auditor) judging() bool { return a.placed != nil && a.missed == nil }

// apply takes the next event.
func (a *auditor) apply(ctx context.Context, e eventlog.Event) error {
	moment := store.Moment{Seq: e.Seq, Time: e.Time}
	c := a.changeOf(e.Body, moment)
	if err := a.state.Apply(e); err != nil {
		return err
	}
	switch {
	case c != nil:
		c.after = projector.As[eventlog.Object](a.state.Get(c.of.kind, c.key))
		a.observe(c)
	case e.Body.Type() == eventlog.TypeEpoch && a.judging():
		a.missed = map[objectID]*change{}
	case e.Body.Type() == eventlog.TypeSynced && !a.judging():
		return a.judgeEverything(ctx, moment)
	}
	if a.judging() {
		a.judged = moment
	}
	return nil
}

// changeOf returns what only the state before an event shows of its change, or nil if it is of no concern to the rules.
func (a *auditor) changeOf(body eventlog.Body, moment store.Moment) *change {
	observed, isObserved := body.(*eventlog.Observed)
	if !isObserved || a.placed == nil {
		return nil
	}
	i := slices.IndexFunc(objectTypes, func(t *objectType) bool { return t.kind == observed.Kind })
	if i < 0 {
		return nil
	}
	c := &a.current
	*c = change{moment: moment, of: objectTypes[i], key: observed.Key, manager: journal.Manager(a.state, observed)}
	if c.of != podType {
		c.before = projector.As[eventlog.Object](a.state.Get(observed.Kind, observed.Key))
	} else if pod := a.state.Pod(observed.Key); pod != nil {
		c.before = pod.Value
		c.placement = pod.Placement
	}
	return c
}

func (a *auditor) observe(c *change) {
	switch {
	case !a.judging():
		a.noteMissed(*c)
	case c.of == podType:
		a.podChanged(c)
	case c.of == nodeType:
		a.nodeChanged(c)
	default:
		a.namespaceChanged(c)
	}
}

func (a *auditor) podChanged(c *change) {
	before, after := nodeOf(c.before), nodeOf(c.after)
	if before != "" && before != after {
		a.podLeft(a.placed.pods[c.key], c)
	}
	switch after {
	case "":
	case before:
		a.podStayed(a.placed.pods[c.key], c)
	default:
		a.podCame(c)
	}
}

func (a *auditor) podCame(c *change) {
	a.podCount++
	pod := a.placed.add(c.after)
	for rule := range a.rules {
		a.placed.judgeAround(pod, pod.check(rule).pod, rule, a.recorder(rule, c))
	}
}

func (a *auditor) podStayed(pod *placedPod, c *change) {
	for rule, e := range a.placed.evaluators {
		check := pod.check(rule)
		if now := e.classOf(podType, c.after, check.pod); now != check.pod {
			check.pod = now
			a.placed.judgeAround(pod, now, rule, a.recorder(rule, c))
		}
	}
}

func (a *auditor) podLeft(pod *placedPod, c *change) {
	for rule := range a.rules {
		if finding := pod.check(rule).finding; finding != nil {
			a.end(finding, c.moment, c.causeFor(a.rules[rule]))
		}
	}
	a.placed.remove(pod)
	for rule := range a.rules {
		a.placed.judgeAround(pod, nil, rule, a.recorder(rule, c))
	}
}

func (a *auditor) nodeChanged(c *change) {
	n := a.placed.nodes[c.key.Name]
	if n == nil {
		return
	}
	for rule, e := range a.placed.evaluators {
		if now := e.classOf(nodeType, c.after, n.classes[rule]); now != n.classes[rule] {
			n.classes[rule] = now
			a.placed.judgeNode(n, rule, a.recorder(rule, c))
		}
	}
}

func (a *auditor) namespaceChanged(c *change) {
	ns := a.placed.namespaces[c.key.Name]
	if ns == nil {
		return
	}
	for rule, e := range a.placed.evaluators {
		now := e.classOf(namespaceType, c.after, ns.classes[rule])
		if now == ns.classes[rule] {
			continue
		}
		ns.classes[rule] = now
		record := a.recorder(rule, c)
		for _, pod := range ns.pods {
			pod.check(rule).namespace = now
			record(pod, a.placed.judge(pod, rule))
		}
	}
}

// recorder returns a function that takes a rule's verdicts after a change.
func (a *auditor) recorder(rule int, c *change) func(*placedPod, judgement) {
	return func(pod *placedPod, j judgement) {
		check := pod.check(rule)
		check.because = j.because
		if j.result == check.result {
			return
		}
		cause := c.causeFor(a.rules[rule])
		if check.finding != nil {
			a.end(check.finding, c.moment, cause)
		}
		check.result = j.result
		check.finding = nil
		if j.result != Passed {
			a.begin(pod, rule, j, c.moment, cause)
		}
	}
}

func (a *auditor) begin(pod *placedPod, rule int, j judgement, moment store.Moment, cause *Cause) {
	check := pod.check(rule)
	check.finding = &Finding{
		Rule: a.rules[rule].Name, Result: j.result, Pod: pod.Ref, Node: pod.node.name,
		From: moment, Ongoing: true, Cause: cause, Reason: j.reason,
		Facts: slices.Concat(check.pod.facts, pod.node.classes[rule].facts, check.namespace.facts),
	}
	if j.because != nil {
		check.finding.Neighbour = j.because.Key
	}
	a.notify(check.finding)
}

func (a *auditor) end(finding *Finding, moment store.Moment, cause *Cause) {
	finding.To = moment
	finding.Ongoing = false
	finding.EndedBy = cause
	a.notify(finding)
}
