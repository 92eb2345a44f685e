// Package faultsim runs the real writer, binder and reconciler through seeded faults, in virtual time.
//
// The log is in memory and the API server is a model. One thing happens at a
// time, in an order that the seed decides, so a failure repeats itself exactly:
//
//	go test ./test/faultsim -run TestSeeds -first 1234 -seeds 1 -story
//
// TestGangSeeds takes the same flags, and adds gangs of all three APIs to the workload.
package faultsim
