package scheduler

// Begin starts a trial. Until its Rollback, Apply folds events that are never logged, and Decide and Explain see them
// as they would any others. The queue hears nothing of them, so Next has nothing to offer meanwhile.
//
// Trials nest. A trial holds no Epoch, and the Core must have had one.
func (c *Core) Begin() {
	c.layout().Pin()
	c.state.Begin()
}

// Keep ends the innermost trial and leaves its events to the trial around it. There must be one.
func (c *Core) Keep() { c.state.Keep() }

// Rollback takes back the events of the innermost trial, and ends it. Its cost follows what those events touched.
//
// The state goes back, but the caches go forward: to them each object that is put back is one more change.
func (c *Core) Rollback() {
	for _, node := range c.state.Rollback() {
		c.cluster.SyncLastChosen(node)
	}
	for _, touch := range c.state.Touched() {
		c.sync(touch)
	}
	if !c.InTrial() {
		c.cluster.Unpin()
	}
}

// InTrial reports whether a trial is open.
func (c *Core) InTrial() bool { return c.state.TrialDepth() > 0 }
