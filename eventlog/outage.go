package eventlog

import (
	"time"

	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Outage says that the writer no longer hears from the API server, or that it does again. Without it, a reader would
// take that time for a quiet cluster. It changes no decision.
type Outage struct {
	Over  bool      `json:"over,omitempty"`
	Since time.Time `json:"since"` // the API server's last answer before the outage
}

// Type implements Body.
func (*Outage) Type() Type { return TypeOutage }

// Code implements Body.
func (o *Outage) Code(c *wire.Coder) {
	wire.Bool(c, &o.Over) // as in Pause, its spare bit can announce a tail
	wire.Time(c, &o.Since)
}
