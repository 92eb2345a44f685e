package eventlog

import (
	"bytes"

	"github.com/berth-scheduler/berth/eventlog/internal/delta"
)

// Shorten has a change stored as its difference from the object's previous bytes, if that is smaller.
func (o *Observed) Shorten(previous []byte) {
	if difference := delta.Make(previous, o.Object); len(difference) < len(o.Object) {
		o.Delta = difference
	}
}

// Whole returns the object's bytes, given those of the version that was logged before. They must not be changed.
func (o *Observed) Whole(previous []byte) ([]byte, error) {
	if len(o.Delta) == 0 {
		return o.Object, nil
	}
	whole, err := delta.Apply(previous, o.Delta, maxEventSize)
	if err != nil {
		return nil, err
	}
	// The writer's own event still has the object. Sharing those bytes saves the writer a second copy of every object.
	if bytes.Equal(whole, o.Object) {
		return o.Object, nil
	}
	return whole, nil
}

// WithObject returns a copy of the event that holds these bytes in the place of any Delta.
func (o *Observed) WithObject(whole []byte) *Observed {
	expanded := *o
	expanded.Object = whole
	expanded.Delta = nil
	return &expanded
}
