package projector

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Pause is the last Pause event of a namespace, while it has not been lifted. It outlasts Epochs.
type Pause struct {
	Seq  uint64
	Time time.Time
	*eventlog.Pause
}

// Paused returns a namespace's pause, or nil.
func (s *State) Paused(namespace string) *Pause { return s.paused[namespace] }

// Pauses returns every pause, sorted by namespace.
func (s *State) Pauses() []*Pause {
	return slices.SortedFunc(maps.Values(s.paused), func(a, b *Pause) int { return cmp.Compare(a.Namespace, b.Namespace) })
}

func (s *State) pause(e eventlog.Event, pause *eventlog.Pause) {
	saveKey(s, s.paused, pause.Namespace)
	if pause.Lifted {
		delete(s.paused, pause.Namespace)
	} else {
		s.paused[pause.Namespace] = &Pause{Seq: e.Seq, Time: e.Time, Pause: pause}
	}
	s.markDirty(entryID{table: tablePaused, key: eventlog.Key{Name: pause.Namespace}})
}

func (p *Pause) code(c *wire.Coder) {
	wire.Uint(c, &p.Seq)
	wire.Time(c, &p.Time)
	p.Code(c)
}
