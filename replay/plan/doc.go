// Package plan answers questions about capacity: whether nodes can be drained or lost, how much more fits, and which
// nodes to add or remove.
//
// # The problem
//
// Packing pods onto nodes is hard, but a packing is of no use to an operator, who cannot tell a scheduler where to put
// a pod. An operator can only add, cordon and delete nodes, and create and evict pods, in some order.
//
// # The idea
//
// A search proposes such steps, and the scheduler's core answers them in trials (player.go). Sums of resources suggest
// which nodes to try, and bound what any plan can do (demand.go). The best steps are then played on a fresh copy of
// the cluster with the real queue, and only what happens there is reported (cluster.go, outcome.go).
//
// The order of the steps is what packs well. Say that two nodes have 4 and 4 cpus free, and pods of 1, 1, 3 and 3 must
// move there. With the default scores each goes to the emptier node, so any order that has the small pods last works.
// With packing scores, evicting 1, 1, 3, 3 strands a pod, and 3, 3, 1, 1 does not. So remove evicts the hardest pods of
// all the leaving nodes first (shrink.go). If one still finds no room, it first moves a smaller pod out of the way, and
// another for that one (packer.go). Add has the large pods queue first, and offers them one node at a time, which each
// fills whatever the scores (newnodes.go). Where only certain mixes of pods fill a node, it finds those by sums
// (mixer.go), and creates each as its node comes (lineup.go).
//
// If that leaves a gap to the bound, both questions work out by sums which pods should share which node
// (arrangement.go). They take nodes away from that, or trade them for cheaper ones (trade.go, cutter.go), and exchange pods
// until all fit again (exchange.go). Remove then evicts the pods that are in the wrong place (mover.go), and add creates
// them one by one (arrangenew.go). Where the scheduler would prefer another node, the plan cordons that for a while
// (steer.go). Such a plan has many steps, so it is used only if it is clearly better.
//
// A search runs on two copies of the cluster. Its limits count work and not time, and results are merged in a fixed
// order, so equal inputs give equal plans unless a deadline cuts in.
//
// # What the tests check
//
// Remove and add come within 3% of a known best packing, which their bounds never contradict
// (packing_test.go). A planned drain and a planned removal go just so on a real cluster (plan_test.go in test/whatif).
//
// The package never writes to a cluster, nor to a log that it reads. Its names may change between releases.
package plan
