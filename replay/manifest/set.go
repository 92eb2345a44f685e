package manifest

import (
	"fmt"
	"io"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
)

// Set is the content of some manifests.
type Set struct {
	// Objects are those of the recorded kinds, in file order. What a workload
	// makes follows it, and namespaces that are only implied come last.
	Objects []eventlog.Object
	// Notes say what was passed over or assumed. They quote the input, so escape them for a terminal.
	Notes []string

	entries []*entry
}

// entry is an object with its origin. Its kind may be one that only shapes others, such as Deployment.
type entry struct {
	object eventlog.Object
	kind   string
	place  place
	// served says that an API server has admitted the object, so it must stay as it is.
	served bool
	// stated says that a PodDisruptionBudget came with a status.
	stated bool
	// maker is the entry that this one was made from, if it is in no file itself.
	maker *entry
}

// place is where something starts in the input.
type place struct {
	file string
	line int
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

// String names the entry for a message, by what the user wrote.
func (e *entry) String() string {
	if e.maker != nil {
		return fmt.Sprintf("%s: its %s", e.maker, e.id())
	}
	return fmt.Sprintf("%s: %s", e.place, e.id())
}

func (e *entry) id() identity {
	return identity{e.kind, eventlog.Key{Namespace: e.object.GetNamespace(), Name: e.object.GetName()}}
}

// Read parses manifests and admits them on their own.
func Read(paths []string, stdin io.Reader) (*Set, error) {
	set, err := Parse(paths, stdin)
	if err != nil {
		return nil, err
	}
	if err := set.Admit(nil); err != nil {
		return nil, err
	}
	return set, nil
}

func (s *Set) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// publish derives Objects from the entries.
func (s *Set) publish() {
	s.Objects = make([]eventlog.Object, 0, len(s.entries))
	for _, e := range s.entries {
		if _, recorded := eventlog.KindOf(e.object); recorded {
			s.Objects = append(s.Objects, e.object)
		}
	}
}

// tally folds remarks that may come by the thousand into one note each.
type tally struct {
	remarks []remark
}

type remark struct {
	text, first string
	count       int
}

func (t *tally) add(where fmt.Stringer, text string) {
	at := slices.IndexFunc(t.remarks, func(r remark) bool { return r.text == text })
	if at < 0 {
		at, t.remarks = len(t.remarks), append(t.remarks, remark{text: text, first: where.String()})
	}
	t.remarks[at].count++
}

func (t *tally) report(s *Set) {
	for _, r := range t.remarks {
		if r.count > 1 {
			r.text += fmt.Sprintf(" (and %d more like it)", r.count-1)
		}
		s.note("%s: %s", r.first, r.text)
	}
}
