// Package replay verifies a log. The packages below it answer other questions about a log, or about manifests.
//
// It uses the same fold and the same core as a live scheduler, on a state of its own. It never writes to a cluster,
// nor to a log that it reads. Verify, VerifyOptions.Core and Verification are stable. The other names may change
// between releases.
//
// # What Verify proves
//
// A log claims that Berth saw certain objects and made certain decisions. Verify folds the events in order. Before it
// applies a decision, it has the core decide again for the same pod, and compares the two. A log that passes has an
// unbroken hash chain, only decisions that the rules give, no new pod that was passed over for a less important one,
// and snapshots that hold the states which their Checkpoints name.
//
// Verify does not prove that the recorded objects are what the cluster held, or that an extender or the device allocator
// replied as recorded. If retention has removed the start of the log, the oldest snapshot is taken on trust. Somebody who
// can write the log can also replace it with another that is consistent. Only evidence from outside shows that: a frame's
// hash that was noted earlier (VerifyOptions.Head), or the annotations of the bound pods (VerifyOptions.Anchors).
//
// # Using several CPUs
//
// Each event depends on all that came before, but a snapshot lets a reader begin in the middle. The events between two
// snapshots are a stretch, and the stretches that one worker verifies in a row are a section. An idle worker begins a
// new section at the snapshot that best halves the work which nobody has begun.
//
// That snapshot is not trusted. Suppose that a log has snapshots after events 100, 200 and 300, and ends at 400. One worker
// begins at event 1, and another restores the snapshot at 200. When the first has verified event 200, it compares its own
// frame hash and the digest of its own state with the snapshot's. If they are equal, the second worker began exactly where
// the first would have gone on, so the first stops. If they differ, or the snapshot could not be read, the first worker
// goes on, and the work of the second is never looked at.
//
// A few checks need facts that no snapshot holds, such as whether a pending pod has ever been tried. A section puts
// those checks off. The sections are then joined in log order, and each check runs once all before it is known.
//
// So the result is the same for any number of workers, down to the first problem and the counts up to it. In
// test/scenarios, TestVerifyGivesOneResultOnAnyNumberOfCores checks that for sound and tampered logs, and
// TestVerifyNamesAnyDecisionThatWasChanged checks that a forged decision is found.
package replay
