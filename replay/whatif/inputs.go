package whatif

import (
	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// inputs has each object's bytes as they were recorded. A recorded event may hold only a delta against
// those bytes, and the simulation's own version of the object may differ from them.
type inputs map[objectID][]byte

func inputsOf(state *projector.State) inputs {
	all := inputs{}
	for object := range state.AllObjects() {
		all[objectID{kind: object.Kind, key: object.Key}] = object.Raw()
	}
	return all
}

// expand takes the next recorded event, and returns it with its whole object.
func (in inputs) expand(o *eventlog.Observed) (*eventlog.Observed, error) {
	id := objectID{kind: o.Kind, key: o.Key}
	if o.Op == eventlog.OpDeleted {
		delete(in, id)
		return o, nil
	}
	whole, err := o.Whole(in[id])
	if err != nil {
		return nil, errors.Wrapf(err, "%s %s", o.Kind, o.Key)
	}
	in[id] = whole
	return o.WithObject(whole), nil
}
