package queue

import (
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

func TestAGroupSendsPodsOnlyWhileTheirAnswersAreNews(t *testing.T) {
	q, emptied := newQueue(true, "a", "b", "c", "d"), false
	g := &Group{Emptied: func() { emptied = true }}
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
		t.Error("the empty group was not reported")
	}
}

func TestAWokenPodInItsBackoffGivesWay(t *testing.T) {
	for _, cutShort := range []bool{true, false} {
		q, g := newQueue(cutShort, "woken"), &Group{Emptied: func() {}}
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
