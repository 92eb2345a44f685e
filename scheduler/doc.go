// Package scheduler is the core: the state so far gives the next decision.
//
// It owns what is derived and never stored: the queue, the counts and the
// caches. It has no clock, randomness or I/O, and starts no goroutine; what
// needs the outside world leaves as a Question and comes back as a logged Answer.
//
// One attempt reads in this order: attempt.go, filter.go, score.go, and, if no
// node is feasible, reject.go and preempt.go. next.go picks the pod, and
// wake.go decides when a waiting one is tried again.
package scheduler
