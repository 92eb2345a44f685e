package writer

import (
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/internal/memo"
)

const (
	// allocatorWait is how long other pods wait for the allocator, so that devices go in the queue's order.
	allocatorWait = 100 * time.Millisecond
	// At most maxAllocations run at once, and only one of them for a pod whose last allocation was slow.
	maxAllocations = 16
	slowPods       = 4096
)

// questions are the open ones. The allocator's holds the other decisions back, but only briefly, since one pod's
// CEL must not delay the rest. An extender's holds nothing back here: the core knows which pods must wait for it.
type questions struct {
	open []*question
	slow *memo.Map[eventlog.Ref, bool]
}

type question struct {
	*scheduler.Question
	asked         time.Time
	started, slow bool
}

func (q *questions) add(asked *scheduler.Question, now time.Time) {
	if q.slow == nil {
		q.slow = memo.New[eventlog.Ref, bool](slowPods)
	}
	slow, _ := q.slow.Get(asked.Pod)
	q.open = append(q.open, &question{Question: asked, asked: now, slow: slow && asked.Topic == eventlog.TopicDevices})
}

func (q *questions) start() (started []*scheduler.Question) {
	running := 0
	runningSlow := false
	for _, o := range q.open {
		if o.started && o.Topic == eventlog.TopicDevices {
			running++
			runningSlow = runningSlow || o.slow
		}
	}
	for _, o := range q.open {
		allocatorBusy := running >= maxAllocations || o.slow && runningSlow
		if o.started || o.Topic == eventlog.TopicDevices && allocatorBusy {
			continue
		}
		o.started = true
		started = append(started, o.Question)
		if o.Topic == eventlog.TopicDevices {
			running++
			runningSlow = runningSlow || o.slow
		}
	}
	return started
}

func (o *question) awaited(now time.Time) bool {
	return o.Topic == eventlog.TopicDevices && !o.slow && now.Sub(o.asked) < allocatorWait
}

func (q *questions) blocking(now time.Time) bool {
	return slices.ContainsFunc(q.open, func(o *question) bool { return o.awaited(now) })
}

// due returns when other pods stop waiting for the allocator, or the zero time.
func (q *questions) due(now time.Time) time.Time {
	for _, o := range q.open {
		if o.awaited(now) {
			return o.asked.Add(allocatorWait)
		}
	}
	return time.Time{}
}

// Answer logs the reply to a question, unless its pod is no longer pending.
func (w *Writer) Answer(asked *scheduler.Question, answer *eventlog.Answer) {
	q := &w.questions
	i := slices.IndexFunc(q.open, func(o *question) bool { return o.Question == asked })
	if i < 0 {
		return
	}
	if asked.Topic == eventlog.TopicDevices {
		q.slow.Put(asked.Pod, w.options.Now().Sub(q.open[i].asked) > allocatorWait)
	}
	q.open = slices.Delete(q.open, i, i+1)
	if pod := w.state.PodOf(asked.Pod); pod != nil && pod.Pending() {
		asked.Complete(answer)
		w.emit(answer)
	}
}
