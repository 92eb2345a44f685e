package writer

import "time"

// queueClock is the time by which backoffs end. The time of events never goes back, so after the machine's clock is set
// back it stands still until that has caught up, and so would every retry. This clock goes on at once from where it was.
type queueClock struct {
	now      time.Time // without a monotonic reading, like the times of events
	lastRead time.Time // the machine's clock when now was set
}

// advance takes the machine's time and that of the last event, and returns the queue's time, which is before neither.
func (c *queueClock) advance(machine, lastEvent time.Time) time.Time {
	if !c.lastRead.IsZero() {
		c.now = c.now.Add(max(machine.Sub(c.lastRead), 0))
	}
	c.lastRead = machine
	for _, floor := range []time.Time{machine.Round(0), lastEvent} {
		if floor.After(c.now) {
			c.now = floor
		}
	}
	return c.now
}

// toMachine says what the machine's clock shows at a time of the queue. It keeps the zero time.
func (c *queueClock) toMachine(queueTime time.Time) time.Time {
	if queueTime.IsZero() {
		return queueTime
	}
	return c.lastRead.Add(queueTime.Sub(c.now))
}
