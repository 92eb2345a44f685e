package recorder

import (
	"slices"
	"time"
)

// tellsPerReview keeps one namespace's notices from crowding out the others' Events.
const tellsPerReview = 16

// Limited returns the number of held-back pods and other objects of each namespace that has reached its limit.
func (l *Limiter) Limited() map[string]int {
	limited := map[string]int{}
	for _, a := range l.behind {
		if a.limited {
			limited[a.namespace] = len(a.held) + len(a.others)
		}
	}
	return limited
}

// Overdrafts returns the namespaces that had a change held back because they were overdrawn, and have yet to recover.
func (l *Limiter) Overdrafts() (namespaces []string) {
	for _, a := range l.behind {
		if a.overdraft {
			namespaces = append(namespaces, a.namespace)
		}
	}
	return namespaces
}

// Untold returns some of the held-back pods that it has not returned within an interval, sorted.
func (l *Limiter) Untold(interval time.Duration) []HeldPod {
	var untold []HeldPod
	now := l.now()
	for _, a := range l.behind {
		if !a.limited {
			continue
		}
		var due []*heldPod
		for _, held := range a.held {
			if now.Sub(held.told) >= interval {
				due = append(due, held)
			}
		}
		slices.SortFunc(due, func(a, b *heldPod) int { return a.Compare(b.Key) })
		for _, held := range due[:min(len(due), tellsPerReview)] {
			held.told = now
			untold = append(untold, held.HeldPod)
		}
	}
	return untold
}
