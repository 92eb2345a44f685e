// Package live runs Berth against a cluster. [Run] is what `berth run` and an embedding program call.
//
// The package owns the goroutines, the clock, leadership, health and metrics. It decides nothing: package writer
// says what to do, and the loop in term.go does it.
//
// # Leadership
//
// Several replicas may share one log, and only one of them may write it. A lease cannot ensure that: a leader that is
// paused for longer than its lease wakes up believing that it still leads. So the lease only says who should write,
// and the log says who does. Each append names the frame that it follows, and the log refuses it if another writer has
// appended since. The writer is then said to be fenced.
//
// A replica goes round in a circle (lead.go). It loads the state from the log, and stands by, which is to follow the
// log and keep its watches running. When it wins the lease it reads the log to its end, and starts a term: it logs an
// Epoch, reconciles the log with the cluster, finishes the decisions that are still open, and schedules. When it loses
// the lease or is fenced, it drops all that the term had in memory, and loads the state again. With leader election
// off, it leads at once, and exits if it is fenced.
//
// For example, replica A has appended frame 8 and is then paused. B wins the lease, and appends its Epoch as frame 9.
// A wakes, decides a pod, and sends its own frame 9, which the log refuses. Since a binding waits for the log's
// acknowledgement, nothing comes of that decision, and A stands by. A binding from frame 8 that A had already sent is
// one that B knows of, and B finishes or fences it, as package binder describes.
//
// While the lease's holder is no Berth, a replica that waits for it writes the log as a shadow (standby.go). Among
// several on one log, the log itself picks that one: the first to append its Epoch fences the rest, who then follow. It
// logs a Tick when the cluster is quiet, so a log that has not grown for a lease duration has lost its shadow. A shadow
// stops when it reads that a Berth has the lease. A leader that a shadow fences before that keeps the lease and tries
// again, which is safe because a shadow decides nothing.
//
// The invariant is that the log has one writer at a time, and the cluster sees only what is in the log.
// TestAFencedWriterExitsOrCampaignsAgain and TestALeaderThatLosesTheLeaseStandsByAndLeadsAgain in test/live check it on
// a real API server, and the failover tests in test/chaos check it for processes that are killed and paused.
package live
