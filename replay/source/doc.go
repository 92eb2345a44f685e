// Package source opens what --from names, and resolves --at, --since and --until in it.
//
// A log may be read while its scheduler writes to it, and while retention removes its oldest part. A reader that
// is overtaken sees what looks like damage, such as a missing snapshot. So [Source.Read] notes where the log starts,
// and if the reading fails and the start has moved, it reads again while asking retention to wait. For example, a
// verification that loses its first snapshot starts over from the next one, and does not report a broken log.
// TestReadersOutlastRetention in cmd/cli checks that.
//
// An archive followed by the live log is one log too. [OpenJoined] checks that the live log holds the archive's last
// hash, and a reader then gets from the archive whatever retention has removed.
//
// The package only reads: it changes no log and starts no server. It tells manifests and a live cluster apart
// from logs, but leaves reading them to its caller. Its names may change between releases.
package source
