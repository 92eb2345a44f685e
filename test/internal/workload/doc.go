// Package workload generates the clusters that the benchmarks and the growth test schedule.
//
// A generator gives the same objects on every run, and makes them one at a time, so that even a million nodes need
// not be held in memory twice. The objects are complete as an API server would store them. The package starts no
// process and does not import the scheduler.
package workload
