package writer

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

// barrier holds a gang's bindings back until its whole minimum has passed PreBind. A binding cannot be taken back, so this
// is the last moment at which a failure can leave none of the members bound. It belongs to the group and not to one run,
// since a member that comes later must not be bound on the strength of those that still wait.
type barrier struct {
	// members has, by decision, the Need of each binding that has passed PreBind, and nil for the others.
	members   map[uint64]*binder.Need
	inherited bool   // an earlier writer may have let them go
	changed   bool   // something has happened to the gang since it was last checked
	failure   string // what last went wrong with a member
}

// needsBarrier is false for most gangs, since nothing can fail before their bindings.
func (w *Writer) needsBarrier(key eventlog.GroupKey, members []*projector.Open, inherited bool) bool {
	if key.IsZero() || len(members) == 0 || members[0].Action != eventlog.ActionBind {
		return false
	}
	if inherited {
		// A binding goes by UID only past the barrier, and may then land whatever is done.
		return !slices.ContainsFunc(members, func(open *projector.Open) bool { return open.ByUID })
	}
	return w.barriers[key] != nil || w.options.Binder.Extensions != nil || slices.ContainsFunc(members, (*projector.Open).HasPreBindWork)
}

func (w *Writer) addToBarrier(key eventlog.GroupKey, members []*projector.Open, inherited bool) {
	b := w.barriers[key]
	if b == nil {
		b = &barrier{members: map[uint64]*binder.Need{}, inherited: inherited}
		w.barriers[key] = b
	}
	b.changed = true
	for _, open := range members {
		b.members[open.Seq] = nil
	}
}

// park keeps a member that has passed PreBind at its gang's barrier, or lets it go on if that holds it no longer.
func (w *Writer) park(need binder.Need) {
	if b := w.barriers[need.Order.Group.GroupKey]; b != nil {
		if _, held := b.members[need.Order.Seq]; held {
			b.members[need.Order.Seq] = &need
			b.changed = true
			return
		}
	}
	w.unpark(&need)
}

// unpark lets a parked member go on, to its binding or to giving that up. A nil need is that of a member which is not parked.
func (w *Writer) unpark(need *binder.Need) {
	if need != nil {
		w.confirm(*need)
	}
}

// noteFailure keeps the reason for which a gang may have to be withdrawn.
func (w *Writer) noteFailure(order *binder.Order, outcome *eventlog.Outcome) {
	if b := w.barriers[order.Group.GroupKey]; b != nil && order.AwaitsGang && outcome.Error != "" {
		b.failure = fmt.Sprintf("its pod %s failed: %s", order.Pod.Name, outcome.Error)
	}
}

// checkBarriers must run between any event that concerns a member and the next decision.
func (w *Writer) checkBarriers() {
	var changed []eventlog.GroupKey
	for key, b := range w.barriers {
		if b.changed {
			changed = append(changed, key)
		}
	}
	slices.SortFunc(changed, eventlog.GroupKey.Compare)
	for _, key := range changed {
		w.checkBarrier(key, w.barriers[key])
	}
}

func (w *Writer) checkBarrier(key eventlog.GroupKey, b *barrier) {
	if b.inherited && w.core.GroupStatus(key).Bound > 0 {
		w.openBarrier(key, b) // it is too late to bind none
		return
	}
	preparing := w.dropLostMembers(key, b)
	b.changed = false
	status := w.core.GroupStatus(key)
	switch {
	case len(b.members) == 0 && b.failure != "" && status.Lacking > 0:
		w.withdrawGang(key, b)
	case len(b.members) == 0:
		w.openBarrier(key, b)
	case status.Minimum == 0:
		b.failure = "its PodGroup is gone"
		w.withdrawGang(key, b)
	case status.Lacking > 0:
		w.withdrawGang(key, b)
	case preparing == 0:
		w.openBarrier(key, b)
	case len(w.state.Group(key).Model.RoleMinimums) == 0 && status.Bound+status.Succeeded+status.Reserved-preparing >= status.Minimum:
		// The gang can do without the members that are not ready, so they hold up nobody.
		w.openBarrier(key, b)
	}
}

// dropLostMembers takes the bindings out that will never be sent. It returns how many of the others have yet to pass PreBind.
func (w *Writer) dropLostMembers(key eventlog.GroupKey, b *barrier) (preparing int) {
	for _, seq := range slices.Sorted(maps.Keys(b.members)) {
		need := b.members[seq]
		open := w.state.Open(seq)
		if open != nil && open.Result == 0 && !open.Withdrawn {
			loss := w.lossOf(key, open)
			if loss == "" {
				if need == nil {
					preparing++
				}
				continue
			}
			b.failure = fmt.Sprintf("its pod %s failed: %s", open.Pod.Name, loss)
			w.withdrawMember(open, loss)
		}
		delete(b.members, seq)
		w.unpark(need)
	}
	return preparing
}

// lossOf says why a member's binding is of no use any more, or returns "".
func (w *Writer) lossOf(key eventlog.GroupKey, open *projector.Open) string {
	switch pod := w.state.Pod(open.Pod.Key); {
	case pod == nil || pod.Placement != open:
		return "the pod is no longer pending"
	case pod.Value.DeletionTimestamp != nil:
		return "the pod is being deleted"
	case w.core.GroupOf(pod.Key) != key:
		return "the pod has left its group"
	case w.state.Node(open.Node) == nil:
		return "the node " + open.Node + " is gone"
	default:
		return ""
	}
}

func (w *Writer) openBarrier(key eventlog.GroupKey, b *barrier) {
	delete(w.barriers, key)
	for _, seq := range slices.Sorted(maps.Keys(b.members)) {
		w.unpark(b.members[seq])
	}
}

// withdrawGang gives up every binding at a barrier. The log says so first, or the next leader would send them.
func (w *Writer) withdrawGang(key eventlog.GroupKey, b *barrier) {
	reason := b.failure
	if reason == "" {
		reason = "too few of its pods still have a node"
	}
	message := fmt.Sprintf("%s was not bound, because %s", key.Key, reason)
	for _, seq := range slices.Sorted(maps.Keys(b.members)) {
		w.withdrawMember(w.state.Open(seq), message)
	}
	w.openBarrier(key, b)
	w.reportFailure(key, message)
}

func (w *Writer) withdrawMember(open *projector.Open, reason string) {
	w.emit(&eventlog.Progress{Decision: open.Seq, Pod: open.Pod, Step: eventlog.StepWithdrawn, Error: reason})
	w.next.urgent = true
	w.afterAck(func(*Append) { w.binder.Withdraw(open.Seq, reason) })
}
