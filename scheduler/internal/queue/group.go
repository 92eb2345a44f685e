package queue

import "github.com/berth-scheduler/berth/eventlog"

// Group is waiting pods that are bound to get the same answer. Waking it sends
// only its first pod, the probe. The next follows when the probe's answer is
// news, so ten thousand like pods that still do not fit cost one attempt.
type Group struct {
	// Patient makes the pods wait their backoff out when woken, because trying them costs others work.
	Patient bool
	// Emptied is called when the last pod has left.
	Emptied func()

	members    line
	probe      *Item
	wakeup     Wakeup
	background bool // the probe is the safety net's
}

// Awake reports whether the group has sent a probe for a reason other than the safety net.
func (g *Group) Awake() bool { return g.probe != nil && !g.background }

// Wait puts a pod that fits nowhere in a group. news says whether its answer differs from its last.
func (q *Queue) Wait(item *Item, g *Group, news bool) {
	item.failures, item.errors = item.failures+1, 0
	q.rest(item, item.failures)
	q.join(item, g, waiting, news)
}

// Gate puts a pod that may not be tried yet in a group.
func (q *Queue) Gate(item *Item, g *Group) { q.join(item, g, gated, false) }

// join takes a held item.
func (q *Queue) join(item *Item, g *Group, as place, news bool) {
	if item.group != g {
		q.part(item)
		item.group = g
		q.move(item, as)
		return
	}
	g.probe = nil
	q.move(item, as)
	if news && len(g.members) > 1 {
		q.Wake(g, g.wakeup)
	}
}

// part takes a held item out of its group, which sends another probe if this was one.
func (q *Queue) part(item *Item) {
	g := item.group
	if g == nil {
		return
	}
	item.group = nil
	if g.probe == item {
		g.probe = nil
		q.Wake(g, g.wakeup)
	}
	if g.probe == nil && len(g.members) == 0 {
		g.Emptied()
	}
}

// Wake sends a group's probe, unless one is out.
func (q *Queue) Wake(g *Group, why Wakeup) {
	item, background := g.probe, why.Cause == eventlog.CausePeriodic
	if item != nil && (background || !g.background || item.place == held) {
		return
	}
	if item == nil {
		if item = g.members.First(); item == nil {
			return
		}
	}
	q.move(item, held)
	g.probe, g.wakeup, g.background, item.Wakeup = item, why, background, why
	switch {
	case background:
		q.move(item, cooling)
	case !item.until.After(q.now):
		q.move(item, active)
	case q.backoff.CutShort && !g.Patient:
		q.move(item, cooling)
	default:
		q.move(item, backoff)
	}
}
