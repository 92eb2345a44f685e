// Package bundle keeps a log, or a part of one, in a single file that needs no server. Backups, exports and the archive
// are bundles. The package does not know what the blobs in one mean, and its names may change between releases.
//
// A bundle must be writable to a pipe, so it has no table of contents. It is a header and a series of records, written
// front to back. An export of frames 41 and 42, with the snapshot of the state before them, looks like this:
//
//	BERTHLOG 1  the header
//	S           the position after frame 40
//	N, B        the snapshot's name, and its bytes
//	F, F        the two frames, exactly as the log stored them
//	E           the position after frame 42
//
// Each record ends with a checksum of the file up to there, so a record that is altered, dropped or moved is noticed.
// The last record shows that the file was not cut short, and serves as the log's head. [Open] reads the file once, to
// check it and to note where each record lies.
//
// A [Folder] joins many bundles into one log. It reads only the two ends of each, where the positions and the blobs are,
// and opens a bundle when one of its frames is wanted.
//
// The invariant is that a bundle which opens is the whole of what was written.
// TestBadBundlesAreRefusedWithTheCause and FuzzBundle check it, and TestGoldenBundle checks the bytes.
package bundle
