// Package journal reads a log event by event: it filters, says in words what
// each event means, and finds the stretches in which nothing was recording.
//
// It runs no plugin and writes nothing. Its words quote the cluster, so escape them before showing them.
package journal
