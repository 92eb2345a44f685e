package journal

import (
	"fmt"
	"iter"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Standing is an object as it stood after some event. It has the fields of an Observed's entry, but is no event.
type Standing struct {
	Entry
	Type string `json:"type"` // always "State"
}

// Objects yields the objects that match, whatever the filter's Types, as they stand after the Reader's last event.
// frame is the hash of that event's frame.
func (r *Reader) Objects(frame eventlog.Hash) iter.Seq[Standing] {
	return func(yield func(Standing) bool) {
		for object := range r.state.AllObjects() {
			o := &eventlog.Observed{Kind: object.Kind, Ref: object.Ref, Version: object.Version}
			a := aboutOf(o, r.state)
			r.selector.noteArrival(r.state, o)
			if r.selector.matchesSubject(&a, r.state) && !yield(r.standing(object, o, &a, frame)) {
				return
			}
		}
	}
}

func (r *Reader) standing(object *projector.Object, o *eventlog.Observed, a *about, frame eventlog.Hash) Standing {
	entry := newEntry(eventlog.Event{Seq: r.state.Seq(), Time: r.state.Time(), Body: o.WithObject(object.Raw())}, nil, a)
	entry.identify(r.state, frame)
	entry.ID += fmt.Sprintf(":%s/%s", object.Kind, object.Key)
	entry.Summary = fmt.Sprintf("%s %s as it stood after event %d", object.Kind, object.Key, entry.Sequence)
	entry.Observed = nil
	return Standing{Entry: entry, Type: "State"}
}
