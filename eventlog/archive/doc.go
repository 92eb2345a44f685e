// Package archive keeps a log for the long term in a directory or an S3 bucket, reads it as a log, and checks its seals.
// It does not know what the blobs mean, and its names may change between releases.
//
// Whoever runs a scheduler can replace its log with another that is just as sound, such as yesterday's copy. So a
// sealer copies the frames to a place where they can be added to but not changed, and signs what it has copied:
//
//	seals/000000000001.seal                            frames 1 to 40, and the hash of each file that holds them
//	seals/000000000002.seal                            nothing new: the cluster was idle
//	seals/000000000003.seal                            frames 41 to 55, and a snapshot
//	chain-1-9f2c01aa/frames/000000000040-1.bundle
//	chain-1-9f2c01aa/frames/000000000055-41.bundle
//	chain-1-9f2c01aa/snapshots/000000000050-...state
//	head                                               a copy of seal 3
//
// A seal is stored after the files that it lists, and a reader sees only what the newest seal covers. So a sealer can be
// killed at any point: the files that it leaves without a seal are not part of the log. A file of frames is named
// after its last frame, so the file that holds frame 47 is the first in a listing that starts at 47, however large the
// archive is. The head spares a reader the listing of the seals, and is the only file that is ever replaced.
//
// Each seal holds the hash of the one before, so none can be dropped from the middle. Three things show that the
// newest were dropped: the head, the hidden versions that a bucket keeps, and that the next seal is overdue.
//
// The invariant is that if [Archive.Check] passes, the archive gives exactly the frames and blobs that the key holder
// signed. TestEveryChangeToAnArchiveIsNamed in replay/sealer checks it, and TestSeals in test/chaos does so on a bucket.
package archive
