package whatif

import (
	"context"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/source"
)

// record is what really happened. A simulation reads it ahead: a pod that it
// binds sooner also ends sooner, and its extenders' answers come later in the log.
type record struct {
	*run
	start, end store.Moment
	shadow     bool
	revision   uint32                              // the rules revision where the stretch starts; it only rises from there
	replies    map[eventlog.Ref][]*eventlog.Answer // the extenders', oldest first
	nodes      changedNodes
	choices    map[objectID]choice             // the last decision that settled each claim
	runs       map[uint64][]*eventlog.Decision // the members' Decisions, by the number of their header
	lastRun    *projector.Run                  // the one that the last event left incomplete
}

type objectID struct {
	kind eventlog.Kind
	key  eventlog.Key
}

// choice is a decision that chose a claim's volume or devices.
type choice struct {
	seq         uint64
	pod         eventlog.Ref
	provisioned bool // it asked for a new volume
}

func readRecord(ctx context.Context, src *source.Source, options *Options) (*record, error) {
	nodes, err := parseNodeChoices(options)
	if err != nil {
		return nil, err
	}
	state, err := store.StateAt(ctx, src.Log, options.First-1)
	if err != nil {
		return nil, err
	}
	r := &record{run: newRun(state), replies: map[eventlog.Ref][]*eventlog.Answer{}, choices: map[objectID]choice{}, runs: map[uint64][]*eventlog.Decision{}}
	r.start = store.MomentOfState(state)
	r.noteRevision()
	for node := range state.Objects(eventlog.KindNode) {
		nodes.see(node)
	}
	for e, err := range src.Events(ctx, options.First, options.Last) {
		if err == nil {
			err = state.Apply(e)
		}
		if err != nil {
			return nil, err
		}
		if e.Seq == options.First {
			r.start = store.MomentOf(e)
			r.noteRevision()
		}
		if o, ok := e.Body.(*eventlog.Observed); ok && o.Kind == eventlog.KindNode && o.Op != eventlog.OpDeleted {
			nodes.see(state.Get(o.Kind, o.Key))
		}
		r.note(e)
		options.tell(0, e.Seq)
	}
	r.nodes, err = nodes.names()
	if err != nil {
		return nil, err
	}
	r.end = store.MomentOfState(state)
	r.shadow = state.Mode() == eventlog.ModeShadow
	return r, nil
}

func (r *record) noteRevision() {
	if epoch, _ := r.state.Epoch(); epoch != nil {
		r.revision = epoch.Rules
	}
}

func (r *record) note(e eventlog.Event) {
	r.follow(e)
	switch body := e.Body.(type) {
	case *eventlog.Answer:
		if body.Topic != eventlog.TopicDevices && body.Error == "" {
			r.replies[body.Pod] = append(r.replies[body.Pod], body)
		}
	case *eventlog.Decision:
		noteChoices(r.choices, e.Seq, body)
		if r.lastRun != nil {
			r.runs[r.lastRun.Seq] = append(r.runs[r.lastRun.Seq], body)
		}
	}
	r.lastRun = r.state.Run()
}

func noteChoices(choices map[objectID]choice, seq uint64, d *eventlog.Decision) {
	for _, c := range d.Volumes {
		choices[objectID{kind: eventlog.KindPersistentVolumeClaim, key: c.Claim.Key}] = choice{seq: seq, pod: d.Pod, provisioned: c.Volume == ""}
	}
	for _, c := range d.Claims {
		choices[objectID{kind: eventlog.KindResourceClaim, key: c.Claim.Key}] = choice{seq: seq, pod: d.Pod}
	}
}
