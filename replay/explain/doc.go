// Package explain tells what became of a pod, and why.
//
// The log gives the recorded facts. The reasons behind a decision are
// recomputed on the state just before it, by the core that made it. It only
// reads, and its cost depends on the cluster's size, not on the log's length.
// Its words quote the cluster, so escape them before showing them.
package explain
