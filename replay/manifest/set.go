package manifest

import (
	"fmt"
	"io"

	"github.com/berth-scheduler/berth/eventlog"
)

// Set is the content of some manifests.
type Set struct {
	// Objects are those of the recorded kinds, in file order. What a workload
	// makes follows it, but the pods of DaemonSets come before all other pods. Namespaces that are only implied come last.
	// The pods of one workload share memory, so copy an object before changing it.
	Objects []eventlog.Object
	// LimitRanges are not recorded, but give their defaults to the pods of manifests that are admitted later.
	LimitRanges []eventlog.Object
	// Notes say what was passed over or assumed. They quote the input, so escape them for a terminal.
	Notes []string
	// MissingPods lists the objects whose pods Admit could not make.
	MissingPods []MissingPods

	entries         []*entry
	autoscalers     []*autoscaler
	customWorkloads []*entry
}

// entry is an object with its origin. Its kind may be one that only affects others, such as LimitRange.
type entry struct {
	object eventlog.Object
	kind   string
	place  place
	// fromServer says that an API server has admitted the object, so it must stay as it is.
	fromServer bool
	// completed says that the object has its defaults and needs no checks, because it is a copy of one that passed them.
	completed bool
	// hasStatus says that a PodDisruptionBudget came with a status.
	hasStatus bool
	// pastLimit is the refusal of an object whose quantities had to be clamped.
	pastLimit error
	// maker is the entry that this one was made from, if it is in no file itself.
	maker *entry
}

// place is where something starts in the input. The zero place stands for the cluster.
type place struct {
	file string
	line int
}

func (p place) String() string {
	if p == (place{}) {
		return "the cluster"
	}
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

// String names the entry for a message, by what the user wrote.
func (e *entry) String() string {
	if e.maker != nil {
		return fmt.Sprintf("%s: its %s", e.maker, e.id())
	}
	return fmt.Sprintf("%s: %s", e.place, e.id())
}

func (e *entry) id() identity {
	return identityOf(e.kind, e.object.GetNamespace(), e.object.GetName())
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

// collectObjects derives Objects from the entries.
func (s *Set) collectObjects() {
	s.LimitRanges = nil
	s.Objects = make([]eventlog.Object, 0, len(s.entries))
	for _, e := range s.entries {
		if _, recorded := eventlog.KindOf(e.object); recorded {
			s.Objects = append(s.Objects, e.object)
		} else if e.kind == kindLimitRange {
			s.LimitRanges = append(s.LimitRanges, e.object)
		}
	}
}
