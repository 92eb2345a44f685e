// Package recorder turns what an API server holds into Observed events.
//
// A [Trimmer] cuts an object down to an allow-list, and a [Reconciler] logs
// what differs from the state so far; both are pure, as is the [Limiter]
// that holds back a namespace which writes too much. A [Recorder] is the shell
// that lists and watches, and hands its records to the writer through a [Feed].
//
// The package only reads from the cluster, never changes an object that it is
// given, and knows nothing of the projection or the rules.
package recorder
