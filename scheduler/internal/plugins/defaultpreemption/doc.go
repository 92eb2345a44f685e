// Package defaultpreemption finds the pods whose eviction lets a more important one fit, at the least cost.
//
// Trying every subset of a node's pods would take too long, so a [DryRun] does as kube-scheduler does. On
// a copy of the node it removes every pod of lower priority. If the preemptor then fits, it puts the pods
// back one at a time, and keeps each with which the preemptor still fits. That is called a reprieve. The
// pods whose eviction would break a PodDisruptionBudget go first, and then the others, each from the most
// important. Those that cannot be put back are the victims.
//
// For example, a full node of 4 cpus runs a (priority 30, 1 cpu), b (20, 2 cpus) and c (10, 1 cpu), and
// the preemptor wants 2 cpus. With all three removed it fits. It still fits with a, no longer with b, and
// again with c. So b is the only victim, although c is less important.
//
// Each node that works is a [Candidate], and the one with the lowest [Cost] wins. kube-scheduler samples
// some nodes from a random offset, which could not be replayed. Berth chooses the best of all nodes, and
// saves time by skipping those whose [MinCost] cannot beat the best so far. In test/scenarios,
// TestKeptCostBoundsChangeNoPreemption checks that the kept bounds change no choice.
//
// A group in the disruption mode all is one victim: its pods on the node are reprieved together or not at all, and
// those on other nodes go with them and count in the cost.
//
// An admission webhook may refuse to delete a victim. To choose it again would leave the preemptor pending for ever, and
// evict the replacements of its fellow victims each time. So such [Refusals] outweigh every other cost, and a victim that
// may be refused is evicted first. TestAPreemptorTurnsFromAVictimThatCannotBeDeleted in test/isolation checks that.
//
// The package evicts nobody and changes no real node. The binder evicts, once the decision is in the log,
// or withdraws the binding of a victim that is not bound yet.
package defaultpreemption

// Name is the plugin's name in a configuration.
const Name = "DefaultPreemption"
