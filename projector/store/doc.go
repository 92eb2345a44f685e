// Package store keeps the projector's state, so that nobody folds a log from its start.
//
// For a scheduler, a [Keeper] caches the state in bbolt, takes snapshots and applies
// retention, all off the writer's goroutine. For readers, [StateAt] gives any past
// state from the nearest snapshot, and [Pods] finds a pod's events through the index
// that each snapshot carries.
//
// The log is the truth: everything here but the oldest snapshot can be made again from it.
// Only [Recording] and [Copy] append frames, and nothing here decides.
package store
