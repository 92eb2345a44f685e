package projector

import (
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

// trials is what the state needs in order to go back. It is empty outside a trial.
type trials struct {
	marks []trialMark // one for each open trial, the innermost last

	undo    []func()   // each puts back one thing that an event overwrote
	touched []objectID // with repeats
	chosen  []string   // the nodes that were chosen, with repeats
}

// trialMark is where a trial began.
type trialMark struct {
	seq                   uint64
	time                  time.Time
	synced                bool
	undo, touched, chosen int
}

// Begin starts a trial. The events that are applied from now on can be taken back, and are not among the changes
// that TakeChanges returns. Trials nest, and none may hold an Epoch.
func (s *State) Begin() {
	t := &s.trials
	t.marks = append(t.marks, trialMark{
		seq: s.seq, time: s.time, synced: s.synced, undo: len(t.undo), touched: len(t.touched), chosen: len(t.chosen),
	})
	s.specs.keepUnused = true
}

// TrialDepth returns the number of open trials.
func (s *State) TrialDepth() int { return len(s.trials.marks) }

func (s *State) inTrial() bool { return len(s.trials.marks) > 0 }

// Keep ends the innermost trial and leaves its events to the trial around it. There must be one.
func (s *State) Keep() {
	if s.TrialDepth() < 2 {
		panic("the events of the outermost trial are in no log, and cannot be kept")
	}
	s.trials.marks = s.trials.marks[:len(s.trials.marks)-1]
}

// Rollback takes back the events of the innermost trial, and ends it. Touched then lists what that changed. It
// returns the nodes whose LastChosen may have fallen, which are valid until the next event.
func (s *State) Rollback() (rechosen []string) {
	t := &s.trials
	mark := t.marks[len(t.marks)-1]
	s.touched = s.touched[:0]
	for _, id := range t.touched[mark.touched:] {
		s.touch(id.kind, id.key)
	}
	for _, undo := range slices.Backward(t.undo[mark.undo:]) {
		undo()
	}
	s.seq = mark.seq
	s.time = mark.time
	s.synced = mark.synced
	s.latest = nil

	rechosen = t.chosen[mark.chosen:]
	clear(t.undo[mark.undo:])
	t.undo = t.undo[:mark.undo]
	t.touched = t.touched[:mark.touched]
	t.chosen = t.chosen[:mark.chosen]
	t.marks = t.marks[:len(t.marks)-1]
	if !s.inTrial() {
		s.specs.dropUnused()
	}
	return rechosen
}

// noteTouched adds what the last event changed to what a Rollback will change back.
func (t *trials) noteTouched(touched []Touch) {
	for _, touch := range touched {
		t.touched = append(t.touched, objectID{kind: touch.Kind, key: touch.Key})
	}
}

// save must be called before a value is changed in place. It is small, so that it costs next to nothing outside a trial.
func save[T any](s *State, value *T) {
	if s.inTrial() {
		pushUndo(s, value)
	}
}

func pushUndo[T any](s *State, value *T) {
	old := *value
	s.trials.undo = append(s.trials.undo, func() { *value = old })
}

// saveKey must be called before a key of a map is set or deleted.
func saveKey[K comparable, V any](s *State, table map[K]V, key K) {
	if !s.inTrial() {
		return
	}
	old, existed := table[key]
	s.trials.undo = append(s.trials.undo, func() {
		if existed {
			table[key] = old
		} else {
			delete(table, key)
		}
	})
}

// saveOpen is save for a decision, whose holds are changed in place too.
func (s *State) saveOpen(open *Open) {
	if s.inTrial() {
		pushUndo(s, open)
		open.Holds = slices.Clone(open.Holds)
	}
}

// saveSpecUse is called after a pod has gained (+1) or lost (-1) a Spec.
func (s *State) saveSpecUse(spec *Spec, change int) {
	if s.inTrial() {
		s.trials.undo = append(s.trials.undo, func() { s.specs.count(spec, -change) })
	}
}

// saveChosen is called before a node's LastChosen changes.
func (s *State) saveChosen(node string) {
	if s.inTrial() {
		saveKey(s, s.chosen, node)
		s.trials.chosen = append(s.trials.chosen, node)
	}
}

// saveLink is called before the holders of an object change.
func (s *State) saveLink(hold Hold) {
	switch {
	case !s.inTrial():
	case hold.Kind == eventlog.KindPod:
		pushUndo(s, s.Pod(hold.Key))
	default:
		saveKey(s, s.held, objectID{kind: hold.Kind, key: hold.Key})
	}
}
