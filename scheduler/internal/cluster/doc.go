// Package cluster is the state laid out for deciding: nodes in a dense array,
// resources and label sets interned, and counts kept up to date event by event.
//
// All of it is derived from a projector.State and none of it is stored. Slots
// and intern numbers depend on history, so no answer may depend on them.
package cluster
