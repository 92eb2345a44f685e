// Package stream keeps a log in NATS JetStream, with one stream, one subject and one message for each frame. It checks
// frames, and never looks at the events in them. Options.Dir and ReadDir keep working from release to release, and the
// other names may change.
//
// By default the server is embedded, and its files are in a locked data directory:
//
//	lock             held by the one process that may write
//	log/head         the last acknowledged position
//	log/jetstream/   the server's files
//	log/snapshots/   blobs
//	log/nats.sock    read-only access for other processes
//
// With an external server the head is in a key-value bucket and the blobs are in an object store, and the log reserves
// its room there.
//
// # Appending
//
// Two replicas may both believe that they lead, and an acknowledgement may be lost on its way. Neither may fork the log
// or store a frame twice. So each frame is published with the sequence number that the stream's last message must have,
// and only one frame is in flight at a time. Suppose that the log ends at frame 7, and writer A publishes its frame 8:
//
//   - The server stores it and answers. The frame is durable.
//   - No answer comes. A cannot know whether the frame was stored, so it publishes the same bytes again.
//   - The server refuses it, because there already is a message 8. A reads that message. If it has A's bytes, an earlier
//     attempt was stored after all. If it has other bytes, writer B was quicker, and Append returns eventlog.ErrFenced.
//
// The server compares only numbers, so it would accept A's frame 9 after B's frame 8. Unless A has just had the frame
// before acknowledged on the same connection, it therefore first checks that frame's hash.
//
// The invariant is that each place in the log is won by exactly one frame, which follows the one before it.
// TestFencing, TestLostAck and TestClusterRidesOutTheLossOfItsLeader check it.
//
// # Lost tails
//
// An external server that does not sync each write can lose acknowledged frames in a power cut. Suppose that the heads
// say 9 and the stream ends at frame 5. Frames 1 to 5 are still a sound chain, and the Kubernetes cluster holds the truth
// about all that happened since, so there is no need to wait for a person. The first replica that notices gives the log
// a new generation in the stream's metadata, which voids every head and cache that has seen frames 6 to 9. The next
// Epoch records the break, in a new frame 6. If the server still counts its lost messages, that frame is message 10,
// and the metadata also says which numbers are skipped. If no frame is left at all, the log goes on in the same way
// with a new frame 1.
//
// The invariant is that the log goes on by itself only after a loss that a power cut explains, and never without a
// recorded break. All else is damage. The tests in lost_tail_test.go check it, and TestLostTailsOnThreeServers does
// so for a cluster.
package stream
