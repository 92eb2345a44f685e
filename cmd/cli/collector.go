package cli

import (
	"os"
	"runtime/debug"
)

// These trade CPU time for memory. Go's default of 100 lets the heap grow to twice what is in use.
const (
	// The state is nearly all that a scheduler holds.
	runGCPercent = 80
	// A search for nodes to remove holds two copies of the cluster, and each remembers every eviction in order to take it back.
	removeGCPercent = 30
)

// setGCPercent leaves a user's $GOGC alone.
func setGCPercent(percent int) (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(percent)
	return func() { debug.SetGCPercent(before) }
}
