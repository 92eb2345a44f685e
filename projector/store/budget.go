package store

import "github.com/berth-scheduler/berth/eventlog"

// budget is the size under which retention keeps the log: half of its own limit, which others' use does not lower.
//
// A log may be larger than that when it is first given a limit. So room that history has filled
// stays in the budget: the log then stops growing, but does not shrink.
type budget struct {
	bytes  int64 // 0 if there is no limit
	filled int64 // the most that the log has held within the budget
}

func (b *budget) update(used int64, room eventlog.Room) {
	if b.bytes > 0 {
		used = min(used, b.bytes)
	}
	b.filled = max(b.filled, used)
	// The last eighth of the log's own limit is for what is written between two passes of retention.
	b.bytes = max(room.Limit/2, min(b.filled, room.Limit/8*7))
}

// release gives up the room that the log no longer fills.
func (b *budget) release() { b.filled = 0 }

// within lowers the budget to a size that the user has set, if any.
func (b *budget) within(size int64) int64 {
	if size > 0 && b.bytes > 0 {
		return min(size, b.bytes)
	}
	return max(size, b.bytes)
}
