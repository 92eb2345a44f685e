package web

import (
	"sort"
	"time"

	"github.com/berth-scheduler/berth/projector/store"
)

// maxSamples bounds the timeline's memory, at 64 bytes each, however long the log is.
const maxSamples = 1 << 18

// counts are of decisions. A shadow's verdict counts as a binding.
type counts struct {
	Bound         int `json:"bound"`
	Unschedulable int `json:"unschedulable"`
	Preemptions   int `json:"preemptions"`
}

func (c counts) minus(earlier counts) counts {
	return counts{
		Bound:         c.Bound - earlier.Bound,
		Unschedulable: c.Unschedulable - earlier.Unschedulable,
		Preemptions:   c.Preemptions - earlier.Preemptions,
	}
}

// sample stands for a run of events, as of the last of them.
type sample struct {
	seq           uint64
	micros        int64
	total         counts // since the oldest moment
	pending, peak int
}

func (s sample) moment() store.Moment {
	return store.Moment{Seq: s.seq, Time: time.UnixMicro(s.micros).UTC()}
}

// series is the timeline's data. It starts with one sample for each event. Whenever it is full it merges neighbours,
// so that a sample stands for two events, then four, and so on. The first sample is the state before any event, and is never merged.
type series struct {
	samples []sample
	limit   int
	shift   uint // events share a sample if their numbers agree but for this many bits
}

func (s *series) add(next sample) {
	if last := len(s.samples) - 1; last > 0 && s.samples[last].seq>>s.shift == next.seq>>s.shift {
		next.peak = max(next.peak, s.samples[last].peak)
		s.samples[last] = next
		return
	}
	s.samples = append(s.samples, next)
	if len(s.samples) > s.limit {
		fine := s.samples
		s.samples = fine[:1]
		s.shift++
		for _, sample := range fine[1:] {
			s.add(sample)
		}
	}
}

// lastWhere returns the last sample for which holds is true, or else the first. Once holds is false it must stay so.
func (s *series) lastWhere(holds func(sample) bool) int {
	return max(0, sort.Search(len(s.samples), func(i int) bool { return !holds(s.samples[i]) })-1)
}
