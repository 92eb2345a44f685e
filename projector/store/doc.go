// Package store keeps the projector's state, so that nobody has to fold a log from its start, and it removes old
// history. It makes no scheduling decision, and only [Recording] and [Copy] append frames. Its names may change between
// releases.
//
// For a scheduler, a [Keeper] caches the state in bbolt, takes snapshots and applies retention, all off the writer's
// goroutine. For readers, [StateAt] gives any past state, and [Pods] finds a pod's events.
//
// # Snapshots
//
// A snapshot is the state at the end of a frame, stored as a blob beside the log. The frames from one snapshot to the
// next are a stretch, and each snapshot carries an index of the pods that the stretch before it mentions. Suppose that
// there are snapshots at frames 100, 200 and 300, and the log ends at frame 350. To get the state in frame 230, StateAt
// restores the snapshot at 200 and folds 30 frames. If that snapshot is damaged, it starts from the one at 100.
//
// The log is the truth. The bbolt file, the indexes and every snapshot but the one that the log begins with can be made
// again from it, with the same digest. TestRestoringAtRandomPositions, TestBadSnapshotIsPassedOver and
// TestDamagedCacheRebuildsToTheSameDigest check that.
//
// # Retention
//
// Once frames 1 to 100 are removed, the snapshot at 100 is the only record of what they said. So retention removes
// whole stretches, and goes in a fixed order. The Keeper stores a snapshot and reads it back. The writer logs a
// Checkpoint with the snapshot's digest. When the stretch is too old, or the log too large, the Keeper finds that
// Checkpoint in the log, checks the snapshot against it, archives the stretch if it is asked to, and only then purges
// it. It keeps the two newest snapshots, and every decision that is still open. A full log cannot take a Checkpoint,
// so it is the one exception: see snapshotFullLog.
//
// With a sealer's key, retention also keeps every frame after the newest seal that the sealer has reported, even in a full
// log. TestRetentionKeepsWhatIsNotSealed checks that.
//
// The invariant is that whatever remains can be folded and verified from its first snapshot on. TestRetentionByAge,
// TestRetentionWaits, TestArchiveHoldsAllThatWasRemoved and TestAFullLogMakesRoomWithoutACheckpoint check it, and
// TestRetentionGetsPastADamagedFrame shows that damage to old history does not stop retention.
package store
