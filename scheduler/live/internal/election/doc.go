// Package election says which replica should write, by a lock in the API server.
//
// The lease only keeps replicas from getting in each other's way: what stops a
// deposed leader from deciding is the log's fencing. So the package also refuses
// replicas that share a lease but not a log. It never touches the log itself.
package election
