// Package eventlog defines Berth's log: the events, the frames that carry
// them, the hash chain over the frames, and the interfaces of a stored log.
//
// A writer collects events in a [Batch], turns them into frames with [Seal]
// and appends those to a [Store], one at a time. A reader takes any [Log] and
// goes through [Events] or a [Cursor], which check the chain.
//
// The package knows nothing of the state that events fold into, and does no
// I/O of its own: eventlog/stream keeps a log in NATS JetStream, and
// eventlog/bundle in one file.
package eventlog
