package binder

import "time"

const (
	narrowWidth = 8
	// narrowPerFlow counts the requests that hang too, so that one namespace ties up little of the API server.
	narrowPerFlow = 4
	// narrowGap paces a flow's retries, conditions and Events while they fail. Each may lead to another decision in the log.
	narrowGap = 100 * time.Millisecond
)

// narrowLane serves the tasks that are blocked and the flows that are stuck, in turn.
type narrowLane struct {
	flows   []*flow
	running int       // the tasks that it has started, but for those that hang
	due     time.Time // when a paced flow may next start a task
}

// startNarrow goes round the flows until the lane is full, or a whole round has started nothing.
func (b *Binder) startNarrow(tasks []*Task, now time.Time) []*Task {
	n := &b.narrow
	n.due = time.Time{}
	for passedOver := 0; passedOver < len(n.flows) && n.running < narrowWidth; {
		f := n.flows[0]
		n.flows = n.flows[1:]
		f.listed = false
		t := b.takeNarrow(f, now)
		if t != nil {
			b.startRunning(t, true, now)
			tasks = append(tasks, t)
		}
		b.updateLanes(f)
		switch {
		case t != nil:
			passedOver = 0
		case f.listed:
			passedOver++
		}
	}
	return tasks
}

// takeNarrow returns the task that a flow may start now, or nil.
func (b *Binder) takeNarrow(f *flow, now time.Time) *Task {
	// Half of the requests that may hang are kept for namespaces that have yet to be found stuck.
	if f.narrowRunning >= narrowPerFlow || b.lanes[f.lane].hung >= maxHung/2 {
		return nil
	}
	// A new binding or eviction is not paced: it holds room, and a refusal is the quickest way to free that.
	if f.stuck && f.lane == laneBindings && len(f.ready) > 0 {
		return f.takeReady()
	}
	if now.Before(f.nextStart) {
		b.narrow.due = Earlier(b.narrow.due, f.nextStart)
		return nil
	}
	t := f.takeBlocked()
	if t == nil && f.stuck {
		t = f.takeReady()
	}
	if t != nil {
		f.nextStart = now.Add(narrowGap)
	}
	return t
}

func (f *flow) takeBlocked() *Task {
	for len(f.blocked) > 0 {
		t := f.blocked[0]
		f.blocked[0] = nil
		f.blocked = f.blocked[1:]
		if !t.replaced {
			return t
		}
	}
	return nil
}
