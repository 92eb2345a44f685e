// Package journal reads a log event by event, for berth log.
//
// [Read] and [Follow] yield the events that match a [Filter], each with a line that says what it means, and the
// gaps in the record. They fold the log as they go, because an event says only what an object is now, and the state
// says what it was: that is how a changed node becomes "cordoned". [Author] names who made a change, where that is proven.
//
// The package runs no plugin and writes nothing. Its lines quote names and messages from the cluster, so escape
// them before showing them. Its names may change between releases.
package journal
