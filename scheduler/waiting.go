package scheduler

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/queue"
)

const (
	safetyNet    = 5 * time.Minute
	sweepEvery   = 30 * time.Second
	defaultCrowd = 100
)

// blockers is what stood in a pod's way, and so what may wake it.
type blockers struct {
	wakers   []*check // the plugins that read the whole cluster
	room     bool     // the pods on some node
	nominees bool     // room kept for another pod
	anyNode  bool     // no filter ran
	anything bool     // an extender, whose reasons cannot be known
}

func (b *blockers) add(by *check) {
	switch {
	case by.scope == framework.NodePods:
		b.room = true
	case by.local():
	case by.waker == nil:
		b.anything = true
	case !slices.Contains(b.wakers, by):
		b.wakers = append(b.wakers, by)
	}
}

func (b *blockers) addAll(verdicts []verdict) {
	for _, v := range verdicts {
		b.add(v.by.check)
	}
}

// likeness is equal for pods that get the same answer on any state.
type likeness struct {
	shape      *cluster.Shape
	cohort     *cluster.Cohort
	controller string
	alone      types.UID
}

// group is like pods that wait, with what the last of them to be tried ran into.
type group struct {
	queue.Group
	blockers
	gate      framework.Waker
	gated     bool
	pod       *cluster.Pod
	plan      *plan
	refuser   framework.Filter // the plan's that last kept the group asleep, and most likely will again
	nominated string
	tried     time.Time
}

func (p *pending) groupOf(pod *cluster.Pod, alone bool) *group {
	key := likeness{alone: pod.UID}
	if !alone {
		key = likeness{shape: pod.Shape, cohort: pod.Cohort, controller: controllerOf(pod)}
	}
	g := p.groups[key]
	if g == nil {
		g = &group{}
		g.Emptied = func() {
			delete(p.groups, key)
			delete(p.watching, g)
		}
		p.groups[key] = g
	}
	if !p.sweep.After(p.queue.Now()) {
		p.sweep = p.queue.Now().Add(sweepEvery)
	}
	g.pod, g.tried = pod, p.queue.Now()
	return g
}

func (p *pending) wait(item *queue.Item, a *attempt, news bool) {
	spec, asks := &a.Pod.Value.Spec, a.extendersFilter || a.extendersPreempt
	// Claims that are named after the pod or reserved for it make it unlike any other.
	ownClaims := len(spec.ResourceClaims) > 0 || slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
	// A pod that has just lost its nomination was judged with it, so its answer is not its peers'.
	nominated := a.decision.Node != "" || a.Pod.Nominated != nil
	setAside := a.decision.Refusal == eventlog.RefusalSetAside
	g := p.groupOf(a.Pod, ownClaims || asks || a.profile.private || nominated || setAside)
	g.blockers, g.plan, g.nominated, g.gate, g.gated, g.Patient = a.blockers, a.plan, a.decision.Node, nil, false, a.blockers.anything
	g.refuser = nil
	p.watch(g, len(g.wakers) > 0 || g.anything)
	p.queue.Wait(item, &g.Group, news)
}

func (p *pending) gate(item *queue.Item, pod *cluster.Pod, by framework.Waker) {
	g := p.groupOf(pod, true)
	g.blockers, g.nominated, g.gate, g.gated = blockers{}, "", by, true
	p.watch(g, by != nil)
	p.queue.Gate(item, &g.Group)
}

func (p *pending) watch(g *group, on bool) {
	if on {
		p.watching[g] = struct{}{}
	} else {
		delete(p.watching, g)
	}
}

func (p *pending) crowded() bool {
	return p.queue.Counts().Unschedulable > cmp.Or(p.core.options.ExactWakeLimit, defaultCrowd)
}

func (p *pending) castSafetyNet() {
	now := p.queue.Now()
	if p.core.options.NoSafetyNet || len(p.groups) == 0 || now.Before(p.sweep) {
		return
	}
	p.wake() // so that a pod with a reason to be tried is not counted as missed
	p.sweep = now.Add(sweepEvery)
	for _, g := range p.groups {
		if !g.gated && now.Sub(g.tried) >= safetyNet {
			p.queue.Wake(&g.Group, queue.Wakeup{Cause: eventlog.CausePeriodic})
		}
	}
}
