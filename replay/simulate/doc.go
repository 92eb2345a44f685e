// Package simulate runs the scheduler's core with no cluster: to ask where a pod would go, and to schedule manifests.
//
// It uses the same fold and the same core as a live writer, on a state of its own. It never writes to a cluster, nor to a log that it reads.
package simulate
