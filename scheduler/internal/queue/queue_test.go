package queue

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

var (
	start  = time.Unix(0, 0)
	change = Wakeup{Cause: eventlog.CauseChange}
)

func newQueue(cutShort bool, names ...string) *Queue {
	q := New(Backoff{Initial: time.Second, Max: 10 * time.Second, CutShort: cutShort}, start)
	for _, name := range names {
		q.Activate(q.Add(eventlog.Key{Name: name}, int32(len(name))), Wakeup{})
	}
	return q
}

// drain pops every pod that can be, and gives each to then.
func drain(q *Queue, then func(*Item)) (names []string) {
	for item := q.Pop(); item != nil; item = q.Pop() {
		names = append(names, item.Key.Name)
		then(item)
	}
	return names
}

func want(t *testing.T, got []string, names ...string) {
	t.Helper()
	if !slices.Equal(got, names) {
		t.Fatalf("tried %v, want %v", got, names)
	}
}

func TestPriorityThenArrival(t *testing.T) {
	q := newQueue(true, "b", "a", "high", "c")
	want(t, drain(q, q.Remove), "high", "b", "a", "c")
}

func TestErrorsBackOffByDoubling(t *testing.T) {
	q, now := newQueue(true, "p"), start
	for _, seconds := range []int{1, 2, 4, 8, 10, 10} {
		want(t, drain(q, func(item *Item) { q.Retry(item, 0) }), "p")
		if now = now.Add(time.Duration(seconds) * time.Second); !q.Due().Equal(now) {
			t.Fatalf("due after %v, want %v", q.Due().Sub(start), now.Sub(start))
		}
		q.Advance(now.Add(-1))
		want(t, drain(q, q.Remove))
		q.Advance(now)
	}
}

func TestAWaitSetSendsPodsOnlyWhileTheirAnswersAreNew(t *testing.T) {
	q, emptied := newQueue(true, "a", "b", "c", "d"), false
	g := &WaitSet{OnEmpty: func() { emptied = true }}
	drain(q, func(item *Item) { q.Wait(item, g, true) })
	q.Wake(g, change)
	want(t, drain(q, func(item *Item) {
		if item.Key.Name == "a" {
			q.Hold(item)
		} else {
			q.Wait(item, g, false)
		}
	}), "a", "b")
	q.Wake(g, change)
	if want(t, drain(q, q.Remove), "c", "d", "b"); !emptied {
		t.Error("the empty set was not reported")
	}
}

func TestAWokenPodInItsBackoffGivesWay(t *testing.T) {
	for _, cutShort := range []bool{true, false} {
		q, g := newQueue(cutShort, "woken"), &WaitSet{OnEmpty: func() {}}
		q.Wait(q.Pop(), g, true)
		q.Wake(g, change)
		q.Activate(q.Add(eventlog.Key{Name: "new"}, 0), Wakeup{})
		got := drain(q, q.Remove)
		if !cutShort {
			want(t, got, "new")
			q.Advance(start.Add(time.Second))
			got = append(got, drain(q, q.Remove)...)
		}
		want(t, got, "new", "woken")
	}
}

func enter(q *Queue, namespace, name string) *Item {
	item := q.Add(eventlog.Key{Namespace: namespace, Name: name}, 0)
	q.Activate(item, Wakeup{})
	return item
}

// working removes each pod after charging it a share of a turn.
func working(q *Queue, attemptsPerTurn int) func(*Item) {
	return func(item *Item) {
		q.Charge(item, TurnWork/attemptsPerTurn)
		q.Remove(item)
	}
}

func TestNamespacesTakeTurnsOnlyWhenOneHasUsedMuch(t *testing.T) {
	for attemptsPerTurn, order := range map[int][]string{
		2:  {"a1", "a2", "b1", "c1", "b2", "a3", "a4", "a5"},
		64: {"a1", "a2", "a3", "a4", "a5", "b1", "c1", "b2"},
	} {
		q := newQueue(true)
		for _, name := range []string{"a1", "a2", "a3", "a4", "a5", "b1", "c1", "b2"} {
			enter(q, name[:1], name)
		}
		want(t, drain(q, working(q, attemptsPerTurn)), order...)
		if len(q.active.levels) > 0 {
			t.Error("an empty queue still has accounts")
		}
	}
}

func TestRetriesOfManyNamespacesTakeTurnsWithNewPods(t *testing.T) {
	q := newQueue(true)
	for _, name := range []string{"r1", "r2", "r3", "r4", "r5"} {
		enter(q, name, name)
	}
	drain(q, func(item *Item) { q.Retry(item, 0) })
	q.Advance(start.Add(time.Second))
	for _, name := range []string{"n1", "n2", "n3"} {
		enter(q, "r5", name)
	}
	want(t, drain(q, working(q, 2)), "r1", "r2", "n1", "n2", "r3", "r4", "n3", "r5")
}

func TestAWaitSetThatSendsItsPodsOneByOneHasOneTurn(t *testing.T) {
	q := newQueue(true)
	like, other := &WaitSet{OnEmpty: func() {}}, &WaitSet{OnEmpty: func() {}}
	for _, name := range []string{"a1", "a2", "a3", "a4", "b1"} {
		enter(q, name[:1], name)
	}
	drain(q, func(item *Item) { q.Wait(item, map[string]*WaitSet{"a": like, "b": other}[item.Key.Namespace], false) })
	q.Advance(start.Add(time.Minute))
	q.Wake(like, change)
	q.Wake(other, change)
	want(t, drain(q, working(q, 2)), "a1", "a2", "b1", "a3", "a4")
}

func TestTurnsNeverOverrulePriority(t *testing.T) {
	q := newQueue(true)
	enter(q, "b", "low")
	for _, name := range []string{"high1", "high2", "high3"} {
		q.Activate(q.Add(eventlog.Key{Namespace: "a", Name: name}, 1), Wakeup{})
	}
	want(t, drain(q, working(q, 1)), "high1", "high2", "high3", "low")
}

func TestAPausedNamespaceOffersOnePodAtATimeInRotation(t *testing.T) {
	q := newQueue(true)
	for _, name := range []string{"a1", "a2", "a3", "b1"} {
		enter(q, name[:1], name)
	}
	q.Pause("a")
	want(t, drain(q, q.Remove), "b1")

	fails := func(item *Item) {
		q.EndTurn(item, true)
		q.Retry(item, 0)
	}
	for _, turn := range []struct {
		seconds int
		pod     string
	}{{1, "a1"}, {2, "a2"}, {4, "a3"}, {8, "a1"}} {
		at := start.Add(time.Duration(turn.seconds) * time.Second)
		q.Advance(at.Add(-1))
		want(t, drain(q, fails))
		q.Advance(at)
		want(t, drain(q, fails), turn.pod)
	}

	q.Advance(start.Add(15 * time.Second))
	want(t, drain(q, fails))
	q.Lift("a")
	want(t, drain(q, q.Remove), "a2", "a3", "a1")
}

func TestPodsThatComeDuringAPauseHaveEverySecondTurnInTheirOrder(t *testing.T) {
	q := newQueue(true)
	enter(q, "a", "old1")
	enter(q, "a", "old2")
	q.Pause("a")
	q.Advance(start.Add(time.Millisecond))
	for _, name := range []string{"new1", "new2", "new3"} {
		enter(q, "a", name)
	}
	want(t, drain(q, q.Remove))
	q.Advance(start.Add(time.Second))
	want(t, drain(q, q.Remove), "new1", "old1", "new2", "old2", "new3")
}

func TestALongBacklogGivesWayToEachNewcomerAtOnce(t *testing.T) {
	q := newQueue(true)
	for i := range 100 {
		enter(q, "a", fmt.Sprint("a", i))
	}
	next := func() string {
		item := q.Pop()
		working(q, 8)(item)
		return item.Key.Namespace
	}
	for _, head := range []int{10, 3, 3} {
		for range head {
			next()
		}
		enter(q, "b", "b")
		want(t, []string{next(), next()}, "a", "b")
	}
}

func TestAPausedNamespaceWaitsForTheLastWriteButNotForAnAttemptThatWritesNothing(t *testing.T) {
	q := newQueue(true)
	for _, name := range []string{"repeats", "binds", "next"} {
		enter(q, "a", name)
	}
	q.Pause("a")
	q.Advance(start.Add(time.Second))
	want(t, drain(q, func(item *Item) { q.EndTurn(item, item.Key.Name == "binds") }), "repeats", "binds")
	if due := q.Due().Sub(q.Now()); due != slowWrite {
		t.Errorf("while the binding is under way, the next turn is due in %v", due)
	}
	q.Retry(q.Get(eventlog.Key{Namespace: "a", Name: "binds"}), 0)
	q.Advance(start.Add(2 * time.Second))
	want(t, drain(q, func(item *Item) { q.EndTurn(item, true) }), "next")
}
