package scheduler

import (
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/queue"
)

// questionsInARow is how often one attempt may ask the extenders before the other pods in its line have their turn.
// It is more than widening needs, but in a busy cluster there may always be one more node to ask about.
const questionsInARow = 8

// openAttempt is an attempt that waits: for an answer, for its turn in a line, or for a pod that it yields to.
// Its pod is held in the queue meanwhile.
type openAttempt struct {
	item    *queue.Item
	number  uint64   // open attempts are numbered in the order in which they began
	since   uint64   // the last event before it began
	answers []uint64 // the events that have answered it so far

	line      *line          // the line that it has the turn of or waits in, if any
	questions int            // how many it has put to the extenders
	nodes     []string       // those of its latest question to the extenders' filters, sorted
	yielding  []*openAttempt // the attempts that wait for it to end
}

// line is the pods that need one set of extenders. They ask one at a time, as in kube-scheduler, because
// an extender may count on that. The pods of other lines, and those that need no extender, go on meanwhile.
type line struct {
	extenders string
	turn      *openAttempt // the one that may ask, or nil
	waiting   *queue.Queue // a queue of its own, so that priorities and the namespaces' turns hold here too
}

// keepOpen returns the pod's open attempt, which it creates from these values if there is none.
func (p *pending) keepOpen(item *queue.Item, since uint64, answers []uint64) *openAttempt {
	open := p.open[item.Key]
	if open == nil {
		p.opened++
		open = &openAttempt{item: item, number: p.opened, since: since, answers: answers}
		p.open[item.Key] = open
	}
	return open
}

// closeAttempt forgets a pod's open attempt, if it has one, and lets go on whoever waited for it.
func (p *pending) closeAttempt(key eventlog.Key) {
	open := p.open[key]
	if open != nil {
		open.leaveLine()
		p.stopProtecting(open)
		delete(p.open, key)
	}
}

// ask puts the attempt's question in the step. If the extenders are busy with another pod, it puts the pod in their line instead.
func (p *pending) ask(step *Step, open *openAttempt, a *attempt) {
	question := a.question
	if question.Topic == eventlog.TopicDevices {
		open.leaveLine()
		step.Question = question
		return
	}
	line := p.lineFor(a.extenders)
	if line.turn != open || open.questions == questionsInARow {
		open.leaveLine()
	}
	open.line = line
	open.nodes = question.Nodes
	if line.turn == nil && line.waiting.Peek() == nil {
		line.turn = open
	}
	if line.turn == open {
		open.questions++
		step.Question = question
	} else {
		place := line.waiting.Add(open.item.Key, open.item.Priority)
		line.waiting.Activate(place, queue.Wakeup{})
	}
	if line.turn == open || p.lostRoom[open.item.Key] {
		p.protect(open)
	}
}

func (p *pending) lineFor(extenders string) *line {
	i := slices.IndexFunc(p.lines, func(l *line) bool { return l.extenders == extenders })
	if i >= 0 {
		return p.lines[i]
	}
	added := &line{extenders: extenders, waiting: queue.New(queue.Backoff{}, p.queue.Now())}
	p.lines = append(p.lines, added)
	return added
}

func (o *openAttempt) leaveLine() {
	if o.line == nil {
		return
	}
	if o.line.turn == o {
		o.line.turn = nil
	}
	place := o.line.waiting.Get(o.item.Key)
	if place != nil {
		o.line.waiting.Remove(place)
	}
	o.line = nil
	o.questions = 0
}

// pop returns the next pod to try, or nil. Before that, each line whose extenders are free sends its next pod back to the queue.
func (p *pending) pop() *queue.Item {
	p.advanceLines()
	for {
		item := p.queue.Pop()
		if item != nil {
			return item
		}
		// Pop may have found that the pod with a line's turn is in a paused namespace.
		advanced := p.advanceLines()
		if !advanced {
			return nil
		}
	}
}

func (p *pending) advanceLines() (advanced bool) {
	for _, line := range p.lines {
		next := line.waiting.Peek()
		if next == nil || line.turn != nil && !line.turn.givesWayTo(next) {
			continue
		}
		line.waiting.Pop()
		line.waiting.Charge(next, bindingWork)
		line.waiting.Remove(next)
		line.turn = p.open[next.Key]
		p.queue.Resume(line.turn.item)
		advanced = true
	}
	return advanced
}

// givesWayTo reports whether an attempt loses its line's turn to the next pod. It
// does if it has no question out, and the queue may keep it waiting for longer than that pod.
func (o *openAttempt) givesWayTo(next *queue.Item) bool {
	return o.item.Paused() || !o.item.Held() && next.Priority > o.item.Priority
}

// waitingInLines counts the pods that would be active if the extenders were free.
func (p *pending) waitingInLines() (count int) {
	for _, line := range p.lines {
		count += line.waiting.Counts().Active
	}
	return count
}
