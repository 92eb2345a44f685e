package shadow

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

// judge goes through the changes of one shadow's Epoch, some way behind the reader.
type judge struct {
	*reader
	world   *world
	changes []*change
	next    int          // the first change that the world has not had
	began   time.Time    // when the judging did
	swept   time.Time    // when the pending pods were last tried
	reached store.Moment // the last change that the world has had
	// rejectedByBerth has the pending pods that Berth tried while it was the scheduler.
	rejectedByBerth map[eventlog.Ref]bool
}

func newJudge(r *reader, state *projector.State) (*judge, error) {
	w, err := newWorld(state, r.Core)
	j := &judge{reader: r, world: w, began: state.Time(), swept: state.Time(), reached: store.MomentOfState(state)}
	j.rejectedByBerth = map[eventlog.Ref]bool{}
	for pod := range state.Pods() {
		if pod.Pending() && pod.Last.Seq != 0 {
			j.rejectedByBerth[pod.Ref] = true
		}
	}
	return j, err
}

// add takes the next change, and judges the one that now has a whole margin after it.
func (j *judge) add(ctx context.Context, c *change) error {
	j.changes = append(j.changes, c)
	if j.next > 2*margin {
		j.changes = slices.Delete(j.changes, 0, margin)
		j.next -= margin
	}
	if len(j.later()) > margin && j.due() {
		return j.step(ctx)
	}
	return nil
}

// finish judges the rest. end is the last event of the Epoch, or of all that was read.
func (j *judge) finish(ctx context.Context, end store.Moment) error {
	for j.due() {
		if err := j.step(ctx); err != nil {
			return err
		}
	}
	if end.Seq > j.Last {
		end = j.reached
	}
	return j.sweep(ctx, end, true)
}

func (j *judge) due() bool { return j.next < len(j.changes) && j.changes[j.next].seq <= j.Last }

func (j *judge) earlier() []*change { return j.changes[:j.next] }

// later begins with the change that is being judged.
func (j *judge) later() []*change { return j.changes[j.next:] }

func (j *judge) step(ctx context.Context) error {
	c := j.changes[j.next]
	if c.seq >= j.First {
		if err := j.judgeChange(ctx, c); err != nil {
			return err
		}
	}
	j.world.advance(c)
	j.reached = store.Moment{Seq: c.seq, Time: c.time}
	j.next++
	return j.world.Err()
}

func (j *judge) judgeChange(ctx context.Context, c *change) error {
	if c.time.Sub(j.swept) >= sweepEvery {
		j.swept = c.time
		if err := j.sweep(ctx, store.Moment{Seq: c.seq, Time: c.time}, false); err != nil {
			return err
		}
	}
	if c.id.kind != eventlog.KindPod {
		return nil
	}
	j.world.show(nil)
	if pod := j.world.state.Pod(c.id.key); pod == nil || !pod.Pending() {
		return nil
	}
	var victims []*change
	gangPreempts := c.nominates() != "" && j.isMember(c.id.key) && unschedulable(podIn(c.after))
	if c.nominates() != "" && !gangPreempts {
		victims = j.victimsOf(c)
		if len(victims) == 0 && !j.mayAwaitDeletions(c) {
			j.bindAtNomination(c)
			if !c.binds {
				return nil
			}
		}
	}
	if !j.wanted(podIn(c.before)) {
		return nil
	}
	s := j.subjectOf(c.before, store.Moment{Seq: c.seq, Time: c.time}, longestDelay)
	switch {
	case c.binds:
		return j.judgeBinding(ctx, s, c.node())
	case !j.serves(s.pod):
		return nil
	case gangPreempts:
		return j.judgeGangPreemption(ctx, s, c.nominates())
	case c.nominates() != "":
		return j.judgePreemption(ctx, s, c.nominates(), victims)
	case c.rejects() && podIn(c.after).Status.NominatedNodeName == "":
		return j.judgePending(ctx, s, true)
	default:
		return nil
	}
}

// bindAtNomination moves a pod's binding up to its nomination. From Kubernetes 1.35, kube-scheduler nominates a pod
// that must wait for volumes or devices as soon as it has chosen the node. That is the moment to judge: by the time of
// the binding, the nomination and the claims leave no choice.
func (j *judge) bindAtNomination(nomination *change) {
	var between []*change
	for _, c := range j.later()[1:] {
		if c.id != nomination.id {
			continue
		}
		between = append(between, c)
		if c.binds && c.node() == nomination.nominates() {
			for _, skipped := range between {
				*skipped = change{seq: skipped.seq, time: skipped.time, id: c.id, before: c.after, after: c.after}
			}
			nomination.after = c.after
			nomination.binds = true
			nomination.disturbs = false
			return
		}
		if c.after == nil || podIn(c.after).Status.NominatedNodeName != nomination.nominates() {
			return
		}
	}
}

func (j *judge) wanted(pod *corev1.Pod) bool { return j.Pods.Matches(eventlog.KeyOf(pod), pod.Labels) }

// serves is false for the pods of a third scheduler. Without a profile of that name, the first stands for the default scheduler.
func (j *judge) serves(pod *corev1.Pod) bool {
	name := pod.Spec.SchedulerName
	return name == corev1.DefaultSchedulerName || j.world.Core().Config().Profile(name) != nil
}
