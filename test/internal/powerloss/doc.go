// Package powerloss is a file system in memory that forgets what was not synced when its power is cut.
//
// It promises only what POSIX does: a file's data is safe after an fsync of the file, and its name after an fsync
// of its directory. It is served through FUSE, so the program under test is the real one and no device is involved.
//
// Only child processes may use the mounted files. A process that forks, or touches a mapped page, while it
// has a file open on a FUSE mount of its own can wait for itself for ever. A test reads the files through CopyTo.
package powerloss
