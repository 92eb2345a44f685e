// Package cluster is the state laid out for deciding: nodes in a dense array,
// pods and their terms indexed by namespace and label, and counts kept up to date event by event.
//
// All of it is derived from a projector.State and none of it is stored. Slots
// and the order of an index depend on history, so no answer may depend on them.
package cluster
