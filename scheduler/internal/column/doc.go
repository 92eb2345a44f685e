// Package column caches the results of local plugins for every node, and ranks the
// nodes by them. It holds no scheduling rule of its own, and never changes the cluster.
//
// # Columns
//
// Between two decisions very few nodes change, and the next pod is often a replica
// of the last. Running every plugin on every node would mostly repeat earlier work.
// A local plugin's result depends only on one node and on a key that sums up the pod
// (see package framework). So a [Column] keeps one plugin's results for one key, in
// an array that is indexed by the nodes' slots. The cluster keeps a journal of the
// slots that changed, and only those are recomputed when the column is next used.
//
// # Rankings
//
// Adding the columns up is still a pass over all nodes. A [Ranking] avoids that too.
// It is a knockout tournament, in which each match remembers its winner:
//
//	        c
//	   b         c
//	 a   b     c   d
//	50  70    90  60
//
// The best node is at the root. If a pod is bound to c and its total falls to 40,
// only c's two matches are played again: d beats c, and b beats d. A change to one of
// 5,000 nodes thus costs about 13 comparisons.
//
// Some scores are scaled by the highest among the feasible nodes. If that highest
// value moves, every total changes, and the ranking is built again.
//
// # Invariants
//
// The cache changes no answer, which TestCachesAndThreadsChangeNoDecision and
// TestSkippingNodesChangesNoDecision in test/scenarios check by turning it off. Its
// size is bounded, which TestCachesStayBoundedWhateverThePods checks.
package column
