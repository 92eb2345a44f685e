package eventlog

import "github.com/berth-scheduler/berth/eventlog/wire"

// Overdraft says that a namespace has written twice its limit, so that changes to its objects are held back, or that it has
// recovered. Without it, a reader would take those objects to be unchanged. It changes no decision, and an Epoch ends it.
type Overdraft struct {
	Over      bool   `json:"over,omitempty"`
	Namespace string `json:"namespace"`
}

// Type implements Body.
func (*Overdraft) Type() Type { return TypeOverdraft }

// Code implements Body.
func (o *Overdraft) Code(c *wire.Coder) {
	wire.Bool(c, &o.Over) // as in Pause, its spare bit can announce a tail
	wire.String(c, &o.Namespace)
}
