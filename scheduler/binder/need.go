package binder

import (
	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// Need is something that must be in the log before an order may go on. The writer answers with Confirm once the log
// has acknowledged it, or with Deny.
type Need struct {
	Order *Order
	// Version, if set, is a version of the pod that the log must have reached. For a binding, the pod must
	// also be unchanged in all that a decision reads.
	Version uint64
	// Step, if set, is then logged as the decision's Progress.
	Step eventlog.Step
	// Gang means that the order has passed PreBind, and waits for the rest of its gang instead.
	Gang bool
}

var errPodChanged = errors.New("the pod changed after the decision")

// askLog makes the task wait for the writer, and returns errWait for its stage to pass on.
func (t *Task) askLog(need Need) error {
	need.Order = &t.order
	t.last.need = need
	t.last.next = awaitLog
	return errWait
}

// TakeNeeds returns the needs that arose since it was last called.
func (b *Binder) TakeNeeds() []Need {
	needs := b.needs
	b.needs = nil
	return needs
}

// Confirm lets an order go on, since the log has acknowledged all that it needed.
func (b *Binder) Confirm(need Need) {
	t := b.tasks[need.Order.Seq]
	if t == nil {
		return // a later order has replaced this report
	}
	if need.Version != 0 {
		t.binding.version = need.Version
		t.binding.inDoubt = false
	}
	t.binding.gangReady = t.binding.gangReady || need.Gang
	t.binding.byUID = t.binding.byUID || need.Step == eventlog.StepBindByUID
	t.binding.withdrawn = t.binding.withdrawn || need.Step == eventlog.StepGiveUp
	b.enqueue(t)
}

// Deny ends an order whose pod has changed so much that the decision does not hold for the new version.
func (b *Binder) Deny(need Need) {
	t := b.tasks[need.Order.Seq]
	if t == nil {
		return // as in Confirm
	}
	t.binding.changed = true
	t.fail(errPodChanged)
	b.enqueue(t)
}
