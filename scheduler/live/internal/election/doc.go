// Package election says which replica should write the log, by a lock in the API server.
//
// It is client-go's elector with a lock that watches what passes through it. The lease only keeps replicas out of each
// other's way: what stops a deposed leader is that the log refuses its appends, as package live describes. Two replicas
// that shared a lease but not a log would have no such protection. So a holder's identity includes a hash of its log's,
// and a replica exits when it sees a live holder with another log. TestALeaseIsSharedOnlyWithItsLog in test/live checks that.
//
// The package never touches the log itself.
package election
