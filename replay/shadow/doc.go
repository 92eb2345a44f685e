// Package shadow sums up the Verdicts of a log that was recorded beside another scheduler.
//
// It reads them as they were logged and recomputes none; package whatif does that.
package shadow
