package cluster

// journalLimit bounds a journal; a reader that far behind is quicker starting over.
const journalLimit = 8192

// Journal lists changed slots, so that a cache recomputes only those.
type Journal struct {
	base  uint64 // the position of slots[0]
	slots []int32
}

// End is the position after the last change.
func (j *Journal) End() uint64 { return j.base + uint64(len(j.slots)) }

// Since returns the slots that changed after a position, with repeats, or false if they are not known.
func (j *Journal) Since(position uint64) ([]int32, bool) {
	if position < j.base {
		return nil, false
	}
	return j.slots[position-j.base:], true
}

func (j *Journal) add(slot int) {
	if len(j.slots) == journalLimit {
		j.base += journalLimit / 2
		j.slots = append(j.slots[:0], j.slots[journalLimit/2:]...)
	}
	j.slots = append(j.slots, int32(slot))
}

// reset makes every reader start over, by moving base past any position that was given out.
func (j *Journal) reset() {
	j.base = j.End() + 1
	j.slots = j.slots[:0]
}
