package scheduler

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/queue"
)

const (
	safetyNetAfter        = 5 * time.Minute  // how long a pod waits before it is tried without a reason
	sweepEvery            = 30 * time.Second // how often the safety net looks for such pods
	defaultExactWakeLimit = 100
)

// blockers is what stood in a pod's way, and so says which changes may wake it. Filters that
// read only the Node object need no entry, because any waiting pod is woken when one changes.
type blockers struct {
	wakers     []*filterPlugin // plugins that read the whole cluster, and are asked about each change
	nodePods   bool            // the pods on some node
	nominees   bool            // room that is kept for another pod
	unfiltered bool            // no filter ran, because there is no node or the pod was refused
	unknown    bool            // an extender, or a plugin that is neither local nor a Waker, so any change may help
}

func (b *blockers) add(by *filterPlugin) {
	switch {
	case by.scope == framework.NodeObject:
	case by.scope == framework.NodePods:
		b.nodePods = true
	case by.waker == nil:
		b.unknown = true
	case !slices.Contains(b.wakers, by):
		b.wakers = append(b.wakers, by)
	}
}

func (b *blockers) addAll(statuses []status) {
	for _, s := range statuses {
		b.add(s.by.filterPlugin)
	}
}

// waitKey is equal for pods that get the same answer on any state. A pod that is like no other has only its UID set.
type waitKey struct {
	shape      *cluster.Shape
	cohort     *cluster.Cohort
	controller string
	uid        types.UID
}

// waitKeyOf returns the key that a pod shares with those of the same spec, labels and controller.
func waitKeyOf(pod *cluster.Pod) waitKey {
	key := waitKey{shape: pod.Shape, cohort: pod.Cohort}
	if owner := metav1.GetControllerOfNoCopy(pod.Value); owner != nil {
		key.controller = owner.APIVersion + "/" + owner.Kind + "/" + owner.Name
	}
	return key
}

// waitSet is the waiting pods that have one waitKey. Its fields describe the last of them to be tried.
type waitSet struct {
	queue.WaitSet
	blockers
	gang       *gang // if set, the set is that gang alone, and only tried and gated are used below
	pod        *cluster.Pod
	spec       *preparedSpec
	tried      time.Time
	nominated  string           // the pod's nominated node
	gated      bool             // the pod was not tried, because a gate keeps it back
	gate       framework.Waker  // that gate, if it is a Waker
	lastFilter framework.Filter // the filter that last failed in recheck, and most likely will again
}

// setFor returns the set for a key, which it creates if need be, and notes that the pod has just been tried.
func (p *pending) setFor(key waitKey, pod *cluster.Pod) *waitSet {
	set := p.sets[key]
	if set == nil {
		set = &waitSet{}
		set.OnEmpty = func() {
			delete(p.sets, key)
			delete(p.global, set)
		}
		p.sets[key] = set
	}
	set.pod = pod
	set.tried = p.queue.Now()
	if !p.nextSweep.After(set.tried) {
		p.nextSweep = set.tried.Add(sweepEvery)
	}
	return set
}

// wait makes a pod wait after an attempt that did not bind it. isNew says whether its answer differs from its last.
func (p *pending) wait(item *queue.Item, a *attempt, isNew bool) {
	key := waitKey{uid: a.Pod.UID}
	if a.holdsForSimilarPods() {
		key = waitKeyOf(a.Pod)
	}
	set := p.setFor(key, a.Pod)
	set.blockers = a.blockers
	set.spec = a.preparedSpec
	set.nominated = a.decision.Node
	set.gated = false
	set.lastFilter = nil
	set.FullBackoff = set.unknown
	p.markGlobal(set, len(set.wakers) > 0 || set.unknown)
	p.queue.Wait(item, &set.WaitSet, isNew)
}

// holdsForSimilarPods reports whether every pod with the same waitKeyOf would have got this attempt's answer.
func (a *attempt) holdsForSimilarPods() bool {
	ownClaims := hasOwnClaims(a.Cluster, a.Pod)
	// A pod that has just lost its nomination was still filtered with it.
	nominated := a.decision.Node != "" || a.Pod.Nominated != nil
	setAside := a.decision.Refusal == eventlog.RefusalSetAside
	return !ownClaims && !nominated && !setAside && !a.usesExtenders() && !a.profile.hasCustomFilter
}

// hasOwnClaims reports whether a pod has claims that are named after it or reserved for it, which make it unlike any other.
func hasOwnClaims(c *cluster.Cluster, pod *cluster.Pod) bool {
	return c.MayNeedDevices(pod) || slices.ContainsFunc(pod.Value.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
}

// waitGated makes a gated pod wait, in a set of its own. gate is nil if only a change to the pod can open it.
func (p *pending) waitGated(item *queue.Item, pod *cluster.Pod, gate framework.Waker) {
	set := p.setFor(waitKey{uid: pod.UID}, pod)
	set.gated = true
	set.gate = gate
	p.markGlobal(set, gate != nil)
	p.queue.Gate(item, &set.WaitSet)
}

func (p *pending) markGlobal(set *waitSet, global bool) {
	if global {
		p.global[set] = struct{}{}
	} else {
		delete(p.global, set)
	}
}

// manyWaiting reports whether too many pods wait to keep the counts in all their messages exact.
func (p *pending) manyWaiting() bool {
	return p.queue.Counts().Unschedulable > cmp.Or(p.core.options.ExactWakeLimit, defaultExactWakeLimit)
}

func (p *pending) needsSafetyNet() bool { return len(p.sets) > 0 && !p.core.options.NoSafetyNet }

// runSafetyNet wakes the sets that have not been tried for a long time, in case a wake-up was missed.
func (p *pending) runSafetyNet() {
	now := p.queue.Now()
	if !p.needsSafetyNet() || now.Before(p.nextSweep) {
		return
	}
	p.wake() // first, so that a pod which has a reason to be tried is not counted as missed
	p.nextSweep = now.Add(sweepEvery)
	for _, set := range p.sets {
		if !set.gated && now.Sub(set.tried) >= safetyNetAfter {
			p.queue.Wake(&set.WaitSet, queue.Wakeup{Cause: eventlog.CausePeriodic})
		}
	}
}
