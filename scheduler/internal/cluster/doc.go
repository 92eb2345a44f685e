// Package cluster lays the state out so that a decision is quick. It plays the part of
// kube-scheduler's cache and snapshot, and is what the plugins read.
//
// A decision considers every node, and some rules count pods across the whole cluster. Walking all
// those objects for each pod would be far too slow. Five ideas avoid it.
//
// # Dense arrays
//
// Each node has a slot, which is its index in [Cluster.Nodes]. The numbers that every decision reads
// are repeated in plain arrays by slot ([ResourceArrays], [Topology]), so a filter is a short loop over
// integers. When a node is deleted, the last node takes its slot, and the arrays stay without holes.
//
// # Nodes that are alike
//
// Most nodes come from a few templates. Those with the same taints, size and common labels share a
// [Pool], and a rule that reads only those needs to be asked about one of them. Within a pool the nodes
// differ by load, and are kept in a tree of [Band]s that is sorted by it. A binding moves one node in
// its tree, and only the bands above its old and its new place are measured again.
//
// # Pods that are alike
//
// Most pods are replicas. Pods with equal specs share a [Shape], which holds their requests, ports and
// affinity terms, parsed once. Pods with the same namespace, labels and terms share a [Cohort]. No
// selector can tell the pods of a cohort apart, so it is matched against the cohort and not the pods.
//
// # Counts for selectors
//
// Each cohort counts its pods by node as events come ([NodeCounts]). Say that app=web has 3,000 pods,
// of two revisions, on 200 nodes. To count them by zone, [Cluster.CountByNode] finds the two cohorts
// in a label index and yields at most 400 counts. It visits no pod, and no other app.
//
// # Journals
//
// A [Journal] lists the slots that changed. A cache of one result for each node remembers its position
// in the journal. If one pod has been bound since, it recomputes one slot. If it has fallen too far
// behind, or a deletion has moved the slots, the journal tells it to start over.
//
// # What the tests check
//
// All of this is derived from a projector.State, which the package never changes, and none of it is
// stored. Slots and the order of an index depend on history, so no answer may depend on them. In
// test/scenarios, TestCachesAndThreadsChangeNoDecision compares decisions with and without the caches,
// TestARestoredStateGivesTheSameDecisions compares them with those of a cluster laid out afresh, and
// TestNamesTakeNoMemoryOnceTheirObjectsAreGone checks that nothing outlives its objects.
package cluster
