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
	return counts{c.Bound - earlier.Bound, c.Unschedulable - earlier.Unschedulable, c.Preemptions - earlier.Preemptions}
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

// series has one sample for each event, and for each two, four or more once it is full.
// Its first sample is the state before any event, and stays apart.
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
	if s.samples = append(s.samples, next); len(s.samples) > s.limit {
		fine := s.samples
		s.samples, s.shift = fine[:1], s.shift+1
		for _, sample := range fine[1:] {
			s.add(sample)
		}
	}
}

// lastWhere returns the last sample for which a condition that ends with time still holds, or the first.
func (s *series) lastWhere(holds func(sample) bool) int {
	return max(0, sort.Search(len(s.samples), func(i int) bool { return !holds(s.samples[i]) })-1)
}
