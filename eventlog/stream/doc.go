// Package stream keeps a log in NATS JetStream: one stream, one subject, one message for each frame.
//
// By default the server is embedded and its files are in a locked data directory:
//
//	lock             held by the one process that may write
//	log/head         the last acknowledged position
//	log/jetstream/   the server's files
//	log/snapshots/   blobs
//	log/nats.sock    read-only access for other processes
//
// With an external server the head is in a key-value bucket and the blobs in an
// object store, and the log reserves its room there. The package checks frames one by one, and never looks at events.
package stream
