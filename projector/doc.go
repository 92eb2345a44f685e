// Package projector folds the log's events into the state that the scheduler decides on.
//
// A decision can be replayed only if all that it read can be rebuilt from the log. So there is one
// way to change the state, which is [State.Apply] with the next event. We call that the fold. It has
// no clock, does no I/O and runs no plugin, so the same events always give the same state, whether
// they are applied by the live scheduler or by verify a month later.
//
// # Reservations
//
// The API server learns of a decision some time after it is made, and the scheduler does not wait.
// Where kube-scheduler assumes a pod in its cache, the fold keeps the decision as an [Open] one, with
// a [Hold] on each thing that it takes: the pod's room, a volume, a claim or a victim. A hold ends
// when a later event proves it needless, and never on a timer. For example:
//
//	event 10  Observed  web-1 is pending
//	event 11  Decision  bind web-1 to node-a    web-1 now counts against node-a
//	event 12  Outcome   decision 11 is done     it still counts, since the watch may lag
//	event 13  Observed  web-1 is on node-a      the hold ends, and decision 11 is closed
//
// Had event 12 reported a conflict, the hold would have ended there and web-1 would be pending again.
// Events 12 and 13 may also come the other way round. In no order is the room free in between.
//
// # Groups
//
// A decision for a [Group] is a [Run]: a header, and then one Decision for each member that it concerns. Those
// reserve as any others do. But a run may span frames, so a crash can cut it short, and the next Epoch then frees
// all that it reserved (TestAnEpochVoidsARunThatWasCutShort in test/scenarios).
//
// # Trials
//
// Between [State.Begin] and [State.Rollback] the fold keeps a list of whatever an event overwrites, and the
// rollback puts that back in reverse. So code that changes the state in place calls one of the save functions
// of trial.go first. TestARolledBackTrialChangesNothing in test/scenarios finds a change that was not saved.
//
// # Entries
//
// The state can be written out as a sorted list of [Entry] values, and read back by [Restore]. Their
// hash is the digest that verify compares, so an entry's bytes must never change for an old log.
//
// # What the tests check
//
// What a decision takes stays taken until there is evidence (TestRoomIsHeldUntilThereIsEvidence,
// TestAVolumeIsHeldUntilTheWrittenVersionIsSeen). An event that cannot follow is refused whole
// (TestAnImpossibleEventChangesNothing). A state that was restored decides as the original does
// (TestARestoredStateGivesTheSameDecisions in test/scenarios).
//
// The package owns all that is stored and digested: objects, open decisions, nominations, groups, pauses, the
// pods that are set aside, when each node was last chosen, and the Epoch. Package store keeps that on disk.
// The names here are not a public API, and may change between releases.
package projector
