// Package bundle keeps a log, or a stretch of one, in a single file that needs no server.
//
// A bundle is a header and a run of records: blobs, consecutive frames, and an end
// mark with the last position. It is written front to back, so it can go to a pipe.
// The package does not know what the blobs mean.
package bundle
