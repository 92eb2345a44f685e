// Package writer is the single writer as a step function: it numbers each
// event, folds it, decides, and releases effects only after the log has acknowledged them.
//
// A Writer starts no goroutine and does no I/O. Step returns the work to do,
// and its results are handed back; package live is the shell that does so with
// goroutines, and the fault simulation does so from a seed.
package writer
