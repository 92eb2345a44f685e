package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

const (
	// Go's default lets the heap grow to twice the state, which is nearly all that a scheduler holds.
	servingGCPercent = 80
	// firstCollectionAt is small enough for a reader that shares the scheduler's container.
	firstCollectionAt = 160 << 20
)

// collectOften trades a little CPU time for memory, unless the user has chosen.
func collectOften() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(servingGCPercent)
	}
}

// collectLate puts off the first collection, unless the user has chosen, and leaves the later ones as they were.
// A state that is being read in stays alive, so the collections on its way up from an empty heap free little.
func collectLate() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	percent := debug.SetGCPercent(-1)
	if percent < 0 {
		return // it is put off already
	}
	limit := debug.SetMemoryLimit(firstCollectionAt)
	// The sentinel is a pointer, since tiny objects without one share a block and may outlive a collection.
	runtime.AddCleanup(new(*byte), func(struct{}) {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(percent)
	}, struct{}{})
}
