// Package eventlog defines Berth's log: the events, the frames that carry them, the hash chain over the frames, and
// the interfaces of a stored log. It does no I/O, and knows nothing of the state that events fold into. Package
// eventlog/stream keeps a log in NATS JetStream, and eventlog/bundle keeps one in a file. The names in this package
// may change between releases, but the bytes that a release has stored stay readable.
//
// # Frames
//
// An event must be on disk before Berth acts on it, and one fsync for each event would be too slow. So a writer
// collects events in a [Batch], and [BuildFrames] compresses them into frames, which are appended to a [Store] one at a time.
// A frame holds at most 512 KiB of events. A larger event is cut into pieces, one to a frame, and counts as written
// only with its last piece. Events and frames are numbered separately, each from 1 and without gaps.
//
// # The hash chain
//
// Storage can lose or alter a message without reporting an error. So each frame begins with the [Position] that it
// follows: the number of the frame before it, the last complete event, and the SHA-256 of that frame. Suppose that
// three small events are followed by one of 700 KiB and by two more small ones:
//
//	frame  follows      holds                       ends at
//	1      (0, 0, zero) events 1 to 3               (1, 3, H1)
//	2      (1, 3, H1)   the first piece of event 4  (2, 3, H2)
//	3      (2, 3, H2)   the last piece of event 4   (3, 4, H3)
//	4      (3, 4, H3)   events 5 and 6              (4, 6, H4)
//
// If frame 2 is removed, moved or rewritten, frame 3 no longer follows what comes before it, and a [Cursor] returns a
// [Damage] that names the place. H4 therefore stands for the whole log. If the writer crashes after frame 2, event 4
// was never written, and the next writer goes on from (2, 3, H2) with an event 4 of its own.
//
// The chain cannot show that frame 4 is missing, because frames 1 to 3 are a sound chain too. For that reason a
// position that the log has reached, its head, is also kept outside the log, and [CheckHead] compares the two.
//
// The invariant is that a reader gets exactly the events that were written, in order, or else a Damage.
// TestEventsSurviveCutsAndCrashes, TestEveryFlippedBitAndCutIsDamage, TestBrokenChainsNameThePlace and
// TestHeadRevealsACutOrRewrittenTail check it, and the two TestGoldenFrame tests check the bytes.
//
// # Growing and shrinking events
//
// An event gains a field through an optional tail, which package eventlog/wire explains. A changed object may be
// stored as its difference from the version before, which package eventlog/internal/delta explains.
package eventlog
