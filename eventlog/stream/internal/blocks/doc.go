// Package blocks reads the message files of the embedded NATS server without the server. It knows nothing of frames,
// and Prepare is the only call that writes.
//
// The server's own code cannot do this job. It has no read-only mode, so it cannot read a backup or a stopped data
// directory without changing it. When it meets a damaged record it truncates the file there without a word, which
// destroys the sound messages behind the damage. And after a crash it reads every file unless its index matches them,
// so a start would take longer the longer the log is.
//
// The server fills numbered files of 8 MB in turn. If 1.blk begins with message 1, 2.blk with 900 and 3.blk with 1700,
// then a binary search over those beginnings finds message 1000 in 2.blk, and only that file is read whole. If a record
// in it fails its checksum, the messages before and after that record can still be read. Before a start, Prepare writes
// an index that says just this much about the files, and the server then starts without reading them.
//
// The package follows the file formats of the server version in go.mod. TestDamagedFiles, TestStartWithAnyIndex and
// TestDamageToAFileThatAStartDoesNotRead in package stream check that against the real server.
package blocks
