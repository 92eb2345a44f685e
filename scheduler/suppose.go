package scheduler

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Suppose is Decide with answers that the log need not hold, at most one for each topic.
func (c *Core) Suppose(key eventlog.Key, answers []projector.Answer) (*eventlog.Decision, *Question, error) {
	a, err := c.prepare(key, nil)
	if err != nil {
		return nil, nil, err
	}
	a = c.begin(a.Pod, answers)
	if a.run(); a.question != nil {
		return nil, a.question, nil
	}
	return a.decision, nil, nil
}
