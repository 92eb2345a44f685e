// Package web serves the page of berth ui, and the JSON routes behind it.
//
// Dragging the timeline asks for the cluster at many moments a second, and restoring a snapshot for each would be too
// slow. So the server keeps two things. One goroutine reads the log once, follows its end, and builds the timeline and
// an index of the pods, each with a bound on its size (follow.go, history.go). And the last few states that were
// asked for are kept (states.go): after a request for event 1,000, one for event 1,050 folds only 50 events.
// A kept state always equals one that is restored afresh, which TestKeptStatesEqualFreshOnes checks.
//
// A question about a stretch (the summary, a node's story, a workload's spread, a what-if) folds that stretch afresh, as its
// command does. So stretch.go bounds how far back it goes, and only one what-if runs at a time (whatif.go).
//
// A second goroutine asks the scheduler each second how it is (liveness.go), so the status never waits for a part that is down.
//
// The package only reads a log, and calls the same functions as the commands do for every answer. It owns who may ask
// (access.go), how much may be asked at once (request.go), and those caches. Its names may change between releases.
package web
