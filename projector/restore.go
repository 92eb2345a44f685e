package projector

import (
	"bytes"
	"iter"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Restore builds a state from its entries, sorted by key. It keeps none of their bytes.
func Restore(entries iter.Seq[Entry]) (*State, error) {
	s := New()
	var previous []byte
	for entry := range entries {
		if bytes.Compare(entry.Key, previous) <= 0 {
			return nil, errors.Newf("state entry %q is out of order", entry.Key)
		}
		previous = append(previous[:0], entry.Key...)
		c := wire.Reader(entry.Value)
		s.restore(entry.Key[0], c)
		if err := c.Finish(); err != nil {
			return nil, errors.Wrapf(err, "state entry %q", entry.Key)
		}
		s.touched = s.touched[:0]
	}
	return s, nil
}

// RestoreHead is Restore for the first entries alone: the state knows its last event, its Epoch and whether it is synced.
func RestoreHead(entries iter.Seq[Entry]) (*State, error) {
	return Restore(func(yield func(Entry) bool) {
		for entry := range entries {
			inHead := len(entry.Key) > 0 && entry.Key[0] <= tableEpoch
			if !inHead || !yield(entry) {
				return
			}
		}
	})
}

func (s *State) restore(table byte, c *wire.Coder) {
	switch table {
	case tableHead:
		s.codeHead(c)
	case tableEpoch:
		s.epoch = &eventlog.Epoch{}
		s.epoch.Code(c)
	case tableObjects:
		object := &Object{}
		object.code(c)
		if c.Err() == nil {
			if err := s.put(object, Predecoded{}); err != nil {
				c.Fail(err)
			}
		}
	case tableScheduling:
		var key eventlog.Key
		eventlog.CodeKey(c, &key)
		if pod := s.restoredPod(key, c); pod != nil {
			pod.codeSchedulingState(c)
		}
	case tableVersions:
		s.restoreVersion(c)
	case tableOpen:
		s.restoreOpen(c)
	case tableChosen:
		var name string
		var seq uint64
		wire.String(c, &name)
		wire.Uint(c, &seq)
		s.chosen[name] = seq
	case tablePaused:
		pause := &Pause{Pause: &eventlog.Pause{}}
		pause.code(c)
		s.paused[pause.Namespace] = pause
	case tableSetAside:
		event := &eventlog.SetAside{}
		event.Code(c)
		if s.restoredPod(event.Pod.Key, c) != nil {
			s.setAside[event.Pod.Key] = event
		}
	case tableGroups:
		s.restoreGroup(c)
	case tableRun:
		s.restoreRun(c)
	default:
		c.Fail(errors.Newf("unknown table %d", table))
	}
}

func (s *State) restoreVersion(c *wire.Coder) {
	var kind eventlog.Kind
	var key eventlog.Key
	eventlog.CodeKind(c, &kind)
	eventlog.CodeKey(c, &key)
	if c.Err() != nil {
		return
	}
	object := s.Get(kind, key)
	if object == nil {
		c.Fail(errors.Newf("%s %q is missing", kind, key.String()))
		return
	}
	object.stored = new(object.storedStamp())
	object.codeVersion(c)
}

func (s *State) restoreOpen(c *wire.Coder) {
	open := &Open{Decision: &eventlog.Decision{}}
	open.code(c)
	if c.Err() != nil {
		return
	}
	s.open[open.Seq] = open
	for _, hold := range open.Holds {
		if hold.Kind != eventlog.KindPod || s.restoredPod(hold.Key, c) != nil {
			s.link(open, hold)
		}
	}
}

func (s *State) restoredPod(key eventlog.Key, c *wire.Coder) *Pod {
	pod := s.Pod(key)
	if pod == nil {
		c.Fail(errors.Newf("pod %q is missing", key.String()))
	}
	return pod
}
