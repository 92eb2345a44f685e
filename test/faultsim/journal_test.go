package faultsim

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// journal is the durable log, with an index of what it holds at this moment.
type journal struct {
	eventlog.Memory
	world  *world
	cursor *eventlog.Cursor

	events   []eventlog.Event
	writer   string                    // of the last Epoch
	frames   map[uint64]eventlog.Hash  // by decision
	bindings map[string]eventlog.Event // by the annotation that names each
	victims  map[types.UID]bool
	results  map[uint64]eventlog.Result
	placed   map[types.UID]uint64 // each pod's last binding
	requeued map[uint64]bool      // the bindings that a preemption withdrew
	// acked are the frames that some writer was told are durable.
	acked []eventlog.Position
}

func newJournal(w *world) *journal {
	return &journal{
		world: w, cursor: eventlog.NewCursor(eventlog.Position{}), frames: map[uint64]eventlog.Hash{},
		bindings: map[string]eventlog.Event{}, victims: map[types.UID]bool{}, results: map[uint64]eventlog.Result{},
		placed: map[types.UID]uint64{}, requeued: map[uint64]bool{},
	}
}

func (j *journal) store(f eventlog.Frame) error {
	if err := j.Append(context.Background(), f); err != nil || f.Index <= j.cursor.Position().Frame {
		return err
	}
	events, err := j.cursor.Decode(f)
	j.world.must(err)
	for _, e := range events {
		j.index(e, f.Hash)
	}
	return nil
}

func (j *journal) index(e eventlog.Event, frame eventlog.Hash) {
	if j.events = append(j.events, e); j.world.story != nil {
		text, _ := json.Marshal(e.Body)
		j.world.tell("log %d %s %s", e.Seq, e.Body.Type(), text)
	}
	switch body := e.Body.(type) {
	case *eventlog.Epoch:
		j.writer = body.Identity
		j.world.tally["epochs of "+body.Release]++
	case *eventlog.Decision:
		j.frames[e.Seq] = frame
		j.world.tally["decisions to "+body.Action.String()]++
		if body.Action == eventlog.ActionBind {
			j.bindings[fmt.Sprintf("%d:%s", e.Seq, frame)] = e
			j.placed[body.Pod.UID] = e.Seq
		}
		if body.Node != "" && j.world.strikes(j.world.weather.heckle, "changes under a decision") {
			j.world.after(j.world.within(40*time.Millisecond), func() { j.world.heckle(body) })
		}
		for _, victim := range body.Evicted() {
			j.victims[victim.UID] = true
		}
		for _, victim := range body.Requeued {
			j.requeued[j.placed[victim.UID]] = true
		}
	case *eventlog.GroupDecision:
		j.world.tally["decisions for a gang to "+body.Action.String()]++
	case *eventlog.Progress:
		j.world.tally["progress "+body.Step.String()]++
		if j.requeued[body.Decision] {
			j.world.tally["requeued bindings "+body.Step.String()]++
		}
	case *eventlog.Pause:
		j.world.tally[fmt.Sprint("pauses of a namespace, lifted ", body.Lifted)]++
	case *eventlog.Outcome:
		j.results[body.Decision] = body.Result
		j.world.tally["outcomes "+body.Result.String()]++
		if j.requeued[body.Decision] {
			j.world.tally["requeued bindings "+body.Result.String()]++
		}
		if body.Result == eventlog.ResultFailed || body.Result == eventlog.ResultConflict {
			for _, land := range j.world.lurking {
				j.world.after(0, land)
			}
			j.world.lurking = nil
		}
	}
}

// fold is a start with no cache.
func (j *journal) fold() *projector.State {
	state := projector.New()
	for _, e := range j.events {
		j.world.must(state.Apply(e))
	}
	return state
}
