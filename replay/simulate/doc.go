// Package simulate runs the scheduler's core without a cluster, to ask where a pod would go or to schedule manifests.
//
// The core only turns events into decisions. In a cluster, the events come from the API server, and the binder carries
// the decisions out. A [Scratch] plays both parts on a private state: it makes up the events that a cluster would send,
// and folds them with the same code as a live writer. Every write succeeds at once, and time is only a number that the
// simulation advances.
//
// For example, take one full node and a pending pod of high priority. The core decides to evict a victim, so the Scratch
// emits a successful Outcome and the victim's deletion. That wakes the pod, the core decides to bind it, and the Scratch
// emits another Outcome and the pod with its node set. The queue is now empty, so [Scratch.Settle] returns. Had a pod been
// backing off, Settle would have moved the clock past the longest backoff and gone round again.
//
// The events of a simulation form an ordinary log, and equal inputs give equal logs. The golden logs in test/scenarios
// check that.
//
// The package never writes to a cluster, nor to a log that it reads. Its names may change between releases.
package simulate
