// Package recorder turns what an API server holds into Observed events.
//
// The log must say what the cluster was like, yet a watch can miss changes, a list can be older than the log, and
// a new leader starts in the middle. So the recorder never logs what a watch says. It logs the difference between
// what it has seen of the cluster and what the log says already.
//
// There are four parts. A [Recorder] lists and watches each kind, and keeps a trimmed copy of it, the mirror. A [Feed]
// hands that to the writer: first a [View] of the whole kind, then each change, and a new View whenever changes were
// missed. A [Reconciler] compares both with the log and emits what differs. A [Limiter] makes the Reconciler hold back
// the changes of a namespace that writes too much. The last two do no I/O, so test/faultsim can run them from a seed.
//
// Say that the log has the pods a and b, up to version 40, when a new leader starts. Its mirror is at version 38, which
// is older, so the Feed asks for a fresh list. That comes at version 45, with a unchanged and with a new pod c. The
// Reconciler logs that b was deleted and c was added, and nothing about a. A change of version 44 that arrives late is dropped.
//
// The invariant is that the log catches up with the cluster and never goes back to an older version, unless etcd itself
// was restored. The tests in test/recorder check it on a real API server.
//
// The package only reads from the cluster, never changes an object that it is given, and knows nothing of the
// projection or the rules. Its names may change between releases.
package recorder
