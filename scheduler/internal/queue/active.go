package queue

import "github.com/berth-scheduler/berth/scheduler/internal/heap"

// TurnWork is the work that ends a turn, in the units of the caller of Charge.
const TurnWork = 1 << 17

// The two classes of active pods.
const (
	newPods = iota
	retries
)

// activeQueue holds the pods that are ready to be tried. It is a tree: a level for each priority, two classes
// in each level, a lane for each namespace in a class, and the pods in the lanes. The package's comment explains the turns.
type activeQueue struct {
	levels map[int32]*level
	ready  heap.Heap[*level] // those that have an active pod
}

// level is the pods of one priority.
type level struct {
	priority int32
	tenants  map[string]*tenant
	classes  [2]class
	index    int
}

// class is a level's new pods, or its retries.
type class struct {
	turn
	lanes heap.Heap[*lane] // those that have an active pod
}

// tenant is one namespace's pods in a level. It lasts while any of them is in the queue, active or not,
// so that pods which become active one by one cannot each start a fresh turn.
type tenant struct {
	level *level
	pods  int
	lanes [2]lane
}

// lane is a tenant's active pods of one class.
type lane struct {
	turn
	class *class
	items itemHeap
	index int
}

// turn is how much of its current turn a class or a lane has used.
type turn struct {
	spent int
	// longBacklog means that its backlog has outlasted a whole turn. While nobody else waits, its turn then counts as
	// used up, so that a new pod waits for only one of its attempts, however slowly its bindings are accepted.
	longBacklog bool
	// behind is where it went when its last turn ended: its pods rank as if none had arrived before then.
	behind uint64
}

// charge adds work to the turn, and reports whether that ends it. backlog says whether its owner has more active pods.
func (t *turn) charge(work int, backlog, othersWait bool) (over bool) {
	t.spent += work
	switch {
	case othersWait && t.spent >= TurnWork:
		t.spent = 0
		t.longBacklog = true
		return true
	case othersWait: // the turn goes on
	case !backlog:
		t.spent = 0
		t.longBacklog = false
	case t.longBacklog:
		t.spent = TurnWork
	}
	return false
}

// order returns the lane's position, which is that of its first pod unless it has been sent further back.
func (l *lane) order() uint64 { return max(l.behind, l.items.First().order) }

func (l *lane) Before(other *lane) bool { return l.order() < other.order() }

func (l *lane) HeapIndex() *int { return &l.index }

func (c *class) order() uint64 { return max(c.behind, c.lanes.First().order()) }

func (c *class) empty() bool { return len(c.lanes) == 0 }

func (l *level) Before(other *level) bool { return l.priority > other.priority }

func (l *level) HeapIndex() *int { return &l.index }

func (l *level) empty() bool { return l.classes[newPods].empty() && l.classes[retries].empty() }

// register finds or creates the tenant of an item that enters the queue.
func (a *activeQueue) register(item *Item) {
	l := a.levels[item.Priority]
	if l == nil {
		l = &level{priority: item.Priority, tenants: map[string]*tenant{}}
		a.levels[item.Priority] = l
	}
	t := l.tenants[item.Key.Namespace]
	if t == nil {
		t = &tenant{level: l}
		for i := range t.lanes {
			t.lanes[i].class = &l.classes[i]
		}
		l.tenants[item.Key.Namespace] = t
	}
	t.pods++
	item.tenant = t
}

// unregister undoes register, for an item that is not active.
func (a *activeQueue) unregister(item *Item) {
	t := item.tenant
	t.pods--
	if t.pods == 0 {
		delete(t.level.tenants, item.Key.Namespace)
	}
	if len(t.level.tenants) == 0 {
		delete(a.levels, item.Priority)
	}
}

func (a *activeQueue) add(item *Item) {
	l := &item.tenant.lanes[newPods]
	triedBefore := item.failures+item.errors > 0 || !item.Reported.IsZero()
	if triedBefore {
		l = &item.tenant.lanes[retries]
	}
	if item.tenant.level.empty() {
		a.ready.Push(item.tenant.level)
	}
	item.lane = l
	l.items.Push(item)
	if len(l.items) == 1 {
		l.class.lanes.Push(l)
	} else {
		l.class.lanes.Fix(l)
	}
}

func (a *activeQueue) remove(item *Item) {
	l := item.lane
	if len(l.items) == 1 {
		l.class.lanes.Remove(l) // first, since a lane with no item has no order
		l.items.Remove(item)
	} else {
		l.items.Remove(item)
		l.class.lanes.Fix(l)
	}
	if item.tenant.level.empty() {
		a.ready.Remove(item.tenant.level)
	}
}

// first returns the pod whose turn it is, or nil.
func (a *activeQueue) first() *Item {
	l := a.ready.First()
	if l == nil {
		return nil
	}
	next, other := &l.classes[newPods], &l.classes[retries]
	if next.empty() || !other.empty() && other.order() < next.order() {
		next = other
	}
	return next.lanes.First().items.First()
}

// Charge counts the work of an attempt against the turns of the pod that was just popped.
func (q *Queue) Charge(item *Item, work int) {
	l := item.lane
	if l == nil {
		return // it was tried only because nothing was active
	}
	otherLanes := len(l.class.lanes) - min(len(l.items), 1)
	laneOver := l.charge(work, len(l.items) > 0, otherLanes > 0)
	if laneOver {
		l.behind = q.nextOrder()
		if len(l.items) > 0 {
			l.class.lanes.Fix(l)
		}
	}
	otherClass := &item.tenant.level.classes[newPods]
	if l.class == otherClass {
		otherClass = &item.tenant.level.classes[retries]
	}
	classOver := l.class.charge(work, !l.class.empty(), !otherClass.empty())
	if classOver {
		l.class.behind = q.nextOrder()
	}
}
