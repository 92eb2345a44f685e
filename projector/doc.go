// Package projector folds events into the state.
//
// It owns all that is stored and digested: objects, open decisions and what
// they reserve, nominations, when each node was last chosen, and the Epoch.
// The fold has no clock, does no I/O and runs no plugin, so the same events
// always give the same state. Package store keeps that state on disk.
package projector
