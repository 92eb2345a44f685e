package audit

import (
	"context"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
)

// auditor takes events, and begins and ends findings as the results change.
type auditor struct {
	rules   []*Rule
	objects *objects
	// omissions is for the caller to feed, since its doubts change no finding.
	omissions *omissions
	// notify is called when a finding begins, and again when it ends.
	notify func(*Finding)

	// placed is nil until the first moment that can be judged. In a gap it stays as it was before.
	placed *placements
	// began and judged are the first and the last moment that were judged.
	began, judged store.Moment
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
func (a *auditor) apply(ctx context.Context, e eventlog.Event) (err error) {
	a.current, err = a.objects.apply(e)
	switch {
	case err != nil:
	case a.current.of != nil && a.placed != nil:
		err = a.observe(&a.current)
	case e.Body.Type() == eventlog.TypeEpoch && a.judging():
		a.missed = map[objectID]*change{}
	case e.Body.Type() == eventlog.TypeSynced && !a.judging():
		err = a.judgeEverything(ctx, a.objects.moment)
	case endsOutage(e):
		err = a.afterOutage(ctx)
	}
	if err != nil {
		return errors.Wrapf(err, "event %d", e.Seq)
	}
	if a.judging() {
		a.judged = a.objects.moment
	}
	return errors.WithStack(ctx.Err())
}

func (a *auditor) observe(c *change) error {
	switch {
	case !a.judging():
		a.noteMissed(*c)
		return nil
	case c.of == podType:
		return a.podChanged(c)
	case c.of == nodeType:
		return a.nodeChanged(c)
	default:
		return a.namespaceChanged(c)
	}
}

func (a *auditor) podChanged(c *change) error {
	if c.before.node != "" && c.before.node != c.after.node {
		a.podLeft(a.placed.pods[c.key], c)
	}
	switch c.after.node {
	case "":
		return nil
	case c.before.node:
		return a.podStayed(c)
	default:
		return a.podCame(c)
	}
}

func (a *auditor) podCame(c *change) error {
	pod, err := a.placed.add(c.key, c.after)
	if err != nil {
		return err
	}
	a.podCount++
	for rule := range a.rules {
		a.placed.judgeAround(pod, pod.check(rule).pod, rule, a.resultSetter(rule, c))
	}
	return nil
}

func (a *auditor) podStayed(c *change) error {
	if a.objects.samePod(c.before, c.after) {
		return nil
	}
	value, err := a.objects.decode(podType, c.after)
	if err != nil {
		return err
	}
	pod := a.placed.pods[c.key]
	for rule, e := range a.placed.evaluators {
		check := pod.check(rule)
		now := e.classOf(podType, value, check.pod)
		if now != check.pod {
			check.pod = now
			a.placed.judgeAround(pod, now, rule, a.resultSetter(rule, c))
		}
	}
	return nil
}

func (a *auditor) podLeft(pod *placedPod, c *change) {
	for rule := range a.rules {
		if finding := pod.check(rule).finding; finding != nil {
			a.end(finding, c.moment, a.causeOf(c, rule))
		}
	}
	a.placed.remove(pod)
	for rule := range a.rules {
		a.placed.judgeAround(pod, nil, rule, a.resultSetter(rule, c))
	}
}

func (a *auditor) nodeChanged(c *change) error {
	n := a.placed.nodes[c.key.Name]
	if n == nil {
		return nil
	}
	value, err := a.objects.decode(c.of, c.after)
	if err != nil {
		return err
	}
	for rule, e := range a.placed.evaluators {
		now := e.classOf(nodeType, value, n.classes[rule])
		if now != n.classes[rule] {
			n.classes[rule] = now
			a.placed.judgeNode(n, rule, a.resultSetter(rule, c))
		}
	}
	return nil
}

func (a *auditor) namespaceChanged(c *change) error {
	ns := a.placed.namespaces[c.key.Name]
	if ns == nil {
		return nil
	}
	value, err := a.objects.decode(c.of, c.after)
	if err != nil {
		return err
	}
	for rule, e := range a.placed.evaluators {
		now := e.classOf(namespaceType, value, ns.classes[rule])
		if now == ns.classes[rule] {
			continue
		}
		ns.classes[rule] = now
		give := a.resultSetter(rule, c)
		for _, pod := range ns.pods {
			pod.check(rule).namespace = now
			give(pod, a.placed.judge(pod, rule))
		}
	}
	return nil
}

// resultSetter returns a function that takes a rule's results after a change.
func (a *auditor) resultSetter(rule int, c *change) func(*placedPod, judgement) {
	return func(pod *placedPod, j judgement) {
		check := pod.check(rule)
		check.because = j.because
		if j.result == check.result {
			return
		}
		cause := a.causeOf(c, rule)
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
