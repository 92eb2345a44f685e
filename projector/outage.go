package projector

import "github.com/berth-scheduler/berth/eventlog/wire"

// outage is the present Epoch's last Outage event, if any. The head holds it so that a search for gaps need not read
// the events before a snapshot.
type outage struct {
	seq  uint64
	over bool
}

// Outage returns the number of the last Outage event since the last Epoch, or 0, and whether that outage goes on.
func (s *State) Outage() (seq uint64, ongoing bool) {
	return s.outage.seq, s.outage.seq != 0 && !s.outage.over
}

func (o *outage) code(c *wire.Coder) {
	wire.Uint(c, &o.seq)
	wire.Bool(c, &o.over)
}
