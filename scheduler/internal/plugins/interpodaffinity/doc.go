// Package interpodaffinity places a pod near or away from other pods, by its own terms and by theirs.
//
// A term selects pods and names a topology key, such as the zone label. The nodes that share a value of
// that label are a domain. Whether a node passes depends on the pods of its whole domain, and comparing
// each node with each pod would be far too slow. So the plugin counts once for each attempt. It asks the
// cluster's indexes for the pods that the incoming pod's terms select, and for those whose terms select
// the incoming pod, and sums them by domain. Checking a node is then one array lookup for each key.
//
// For example, a pod has anti-affinity to app=db by zone, and two such pods run in zone a. The counts are
// a: 2 and b: 0, so every node of zone a fails. If preemption tries a copy of a node without one of the
// two, the filter subtracts that pod from the count, finds 1, and still rejects the node.
//
// The filter keeps three sets of counts: for the pod's affinity, for its anti-affinity, and for the
// anti-affinity of existing pods. The score sums the terms' weights in the same way. If a key's
// domains are single nodes, the plugin names those with a count as exceptions (see framework.Pooled).
//
// The package only reads the cluster, and keeps nothing between attempts. In test/scenarios,
// TestCachesAndThreadsChangeNoDecision checks that the indexes give the decisions that trying every term
// gives, and TestNoPendingPodFitsOnceAllIsQuiet that Wakes misses no change that lets a pod in.
package interpodaffinity
