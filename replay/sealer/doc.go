// Package sealer follows a log, and stores its frames and signed seals in an archive. It only reads the log. Package
// eventlog/archive describes what it writes, and the names in this package may change between releases.
//
// A seal is made only once in each interval, and a log could be rolled back between two. So the sealer reads new frames
// four times a second and keeps them until they are stored. Suppose that seal 7 ends at frame 40, the sealer has seen
// frames 41 to 45, and the log is then replaced with a copy that ends at frame 40 and goes on with another frame 41.
// Seal 8 stores frames 41 to 45 as they were seen, with a refusal that names frame 41. No seal follows it until the key
// holder consents, by that seal's number. Seal 9 then begins a new chain with all that the log holds.
//
// The sealer keeps nothing on disk. At a start, and after any failure to store a seal, it asks the archive where it is.
// A seal that it failed to store is sent again as it was signed, since the first attempt may yet arrive.
//
// The invariant is that each seal of a chain extends the one before, and that the sealer never goes on after a log that
// did not, unless it is told to. TestRollbackIsRefusedUntilAccepted and TestAnInterruptedSealLosesNothing check it.
package sealer
