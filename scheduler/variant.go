package scheduler

import "github.com/berth-scheduler/berth/scheduler/config"

// Variant returns a Core that reads the same state and decides by other rules, until the next Epoch. It may be asked
// to Decide, Judge and Review. Its Follow must be called after each event that c applies, and its Apply never.
func (c *Core) Variant(step *config.Step) (*Core, error) {
	profiles, err := buildProfiles(step.Config, step.Behaviours, c.options.Registry)
	if err != nil {
		return nil, err
	}
	return &Core{state: c.state, options: c.options, config: step.Config, behaviours: step.Behaviours, profiles: profiles}, nil
}

// Follow brings the caches up to date with the event that the state folded last.
func (c *Core) Follow() {
	if c.cluster == nil {
		return
	}
	for _, touch := range c.state.Touched() {
		c.sync(touch)
	}
}
