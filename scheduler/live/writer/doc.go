// Package writer is the one place where events are numbered, folded and decided on.
//
// # The problem
//
// Every decision must be in the log before anything comes of it, or a crash could leave a binding that no replay
// explains. But a write to the log takes an fsync, and a scheduler that waited for one after each pod would be slow.
//
// # The idea
//
// Memory runs ahead of the log, and effects do not. The [Writer] gives each event the next number, folds it into the
// state at once, and adds it to a batch. Whatever the outside world would notice, such as a binding or a Kubernetes
// Event, is attached to that batch as an effect. One batch at a time is on its way to the log, as an [Append], and the
// next gathers meanwhile. Only the acknowledgement releases a batch's effects. If an Append fails because another
// writer has taken over, the Writer is dropped with all its memory, and nobody has seen what it decided.
//
// A Writer starts no goroutine and does no I/O. [Writer.Step] returns the [Work] to do, and the caller hands each
// result back. Package live does that with goroutines, and the fault simulation does it from a seed.
//
// # An example
//
// Two pods arrive and become the events 10 and 11. Step decides the first (12), which reserves its room, and then the
// second (13), which already sees that reservation. It returns an Append of the events 10 to 13, and no task. While that
// is in flight a third pod arrives and is decided (14, 15), in the next batch. Acknowledge gives the orders for 12 and
// 13 to the binder, so the next Step returns their tasks, and an Append of 14 and 15. Finish logs each task's Outcome.
//
// # When a batch goes
//
// A batch goes at once if the binder waits for it. In a burst of decisions, batches go 80 ms apart, so that many share a
// frame (pace.go). A batch that nothing waits for goes after 200 ms, or at 512 KiB. With 8 MiB unacknowledged, the Writer
// stops deciding and takes no more changes.
//
// # Gangs
//
// The decision for a gang is a run of events, which is logged in one batch (run.go). If a member has work to do before its
// binding, such as a volume to wait for, a barrier holds all the bindings back, so that a failure leaves none bound
// (barrier.go). What a group's own object should say follows from the state, and is written when it differs (groups.go).
//
// # What the tests check
//
// Nothing is written to the cluster that the log has not acknowledged, and the log replays to the same decisions.
// TestSeeds and TestACrashAtEveryStep in test/faultsim check both while writers crash, pause and replace each other.
//
// The package's names may change between releases.
package writer
