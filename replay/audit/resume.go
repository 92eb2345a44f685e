package audit

import (
	"context"
	"maps"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
)

// noteMissed keeps, for each object, the whole of what happened to it in the gap.
func (a *auditor) noteMissed(c change) {
	if earlier := a.missed[c.objectID]; earlier != nil {
		c.before = earlier.before
	}
	c.inGap = true
	a.missed[c.objectID] = &c
}

// judgeEverything judges every placed pod, at the start of the stretch or at the end of a gap.
func (a *auditor) judgeEverything(ctx context.Context, moment store.Moment) error {
	before := a.placed
	a.placed = newPlacements(a.rules, a.objects)
	for _, key := range a.objects.placedPods() {
		pod, err := a.placed.add(key, a.objects.records[objectID{of: podType, key: key}].version)
		if err != nil {
			return err
		}
		if before.find(pod) == nil {
			a.podCount++
		}
	}
	fallback := &Cause{Type: CauseGap, Moment: moment, InGap: true}
	if before == nil {
		fallback = &Cause{Type: CauseStart, Moment: moment}
		a.began = moment
	}
	for _, name := range slices.Sorted(maps.Keys(a.placed.nodes)) {
		if err := ctx.Err(); err != nil {
			return errors.WithStack(err)
		}
		for rule := range a.rules {
			a.placed.judgeNode(a.placed.nodes[name], rule, func(pod *placedPod, j judgement) { a.resume(pod, before.find(pod), rule, j, fallback) })
		}
	}
	if before != nil {
		a.endLeftOver(before, fallback)
	}
	a.missed = nil
	a.judged = moment
	return nil
}

func endsOutage(e eventlog.Event) bool {
	outage, isOutage := e.Body.(*eventlog.Outage)
	return isOutage && outage.Over
}

// afterOutage begins the judging, if the stretch began in the outage. Otherwise that never stopped, since whatever the
// watches still delivered is true.
func (a *auditor) afterOutage(ctx context.Context) error {
	if !a.judging() {
		return a.judgeEverything(ctx, a.objects.moment)
	}
	for _, pod := range a.placed.pods {
		for rule := range a.rules {
			if finding := pod.check(rule).finding; finding != nil {
				finding.AcrossGap = true
			}
		}
	}
	return nil
}

// find returns the same pod on the same node, or nil. p may be nil.
func (p *placements) find(pod *placedPod) *placedPod {
	if p == nil {
		return nil
	}
	same := p.pods[pod.Key]
	if same == nil || same.UID != pod.UID || same.node.name != pod.node.name {
		return nil
	}
	return same
}

// resume takes over the finding that a pod had before the gap, if its result is the same, and otherwise begins one.
func (a *auditor) resume(pod, before *placedPod, rule int, j judgement, fallback *Cause) {
	check := pod.check(rule)
	check.result = j.result
	check.because = j.because
	switch {
	case j.result == Passed:
	case before != nil && before.check(rule).result == j.result:
		check.finding = before.check(rule).finding
		check.finding.AcrossGap = true
		before.check(rule).finding = nil
	default:
		a.begin(pod, rule, j, fallback.Moment, a.causeInGap(pod, rule, fallback))
	}
}

// endLeftOver ends the findings that did not outlast the gap, at the last moment before it.
func (a *auditor) endLeftOver(before *placements, fallback *Cause) {
	for _, name := range slices.Sorted(maps.Keys(before.nodes)) {
		for _, pod := range before.nodes[name].pods {
			for rule := range a.rules {
				if finding := pod.check(rule).finding; finding != nil {
					a.end(finding, a.judged, a.causeInGap(pod, rule, fallback))
				}
			}
		}
	}
}

// causeInGap returns a change that a rule sees of a pod. The order of a gap's changes is lost, so that is its coming or
// going if it came or went, and otherwise the only such change. With none or several, it returns fallback.
func (a *auditor) causeInGap(pod *placedPod, rule int, fallback *Cause) *Cause {
	if len(a.missed) == 0 {
		return fallback
	}
	candidates := []objectID{
		{of: podType, key: pod.Key},
		{of: nodeType, key: eventlog.Key{Name: pod.node.name}},
		{of: namespaceType, key: eventlog.Key{Name: pod.Namespace}},
	}
	if because := pod.check(rule).because; because != nil {
		candidates = append(candidates, objectID{of: podType, key: because.Key})
	}
	var causes []*Cause
	for i, id := range candidates {
		c := a.missed[id]
		if c == nil || id.of != podType && len(a.rules[rule].reads[id.of]) == 0 {
			continue
		}
		cause := a.causeOf(c, rule)
		if cause == nil {
			continue
		}
		if i == 0 && cause.Type != CauseChange && cause.Type != CauseRelabelling {
			return cause
		}
		causes = append(causes, cause)
	}
	// A rule that is given all the neighbours does not say which of them matter.
	if len(causes) != 1 || !a.rules[rule].pairwise {
		return fallback
	}
	return causes[0]
}
