// Package binder carries acknowledged decisions out against the API server, and says how each ended.
//
// A Binder is a step function that belongs to the writer's goroutine: it hands
// out Tasks, and only Task.Run does I/O. Every write is idempotent and carries
// the UID and version that it assumes, so a decision can be carried out again
// after a crash, and a paused old leader's write cannot land once a new one has
// given the decision up. A binding without a version is sent only once the log
// says so, and its decision is then not given up while it may land.
//
// Work is queued by namespace. One whose writes are refused or hang is served by a narrow
// lane outside the window, so it holds up no other. The package reads no state and decides nothing.
package binder
