// Package live runs Berth against a cluster. It is what `berth run` and an embedding program call.
//
// It owns the goroutines, the clock, leadership, health and metrics. It decides
// nothing: package writer says what to do, and the loop in term.go does it.
package live
