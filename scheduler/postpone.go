package scheduler

// Postpone takes back the step that Next has just returned, in the place of logging it. The pod is tried again after a backoff.
// A pod's first attempt must not be postponed: verification would find that pod passed over.
func (c *Core) Postpone(step *Step) {
	delete(c.pending.asking, step.Pod.Key)
	c.pending.queue.Retry(c.pending.queue.Get(step.Pod.Key), 0)
}
