// Package volumebinding places a pod where its volumes can be reached, and decides about the claims that wait for
// their first consumer. Each of those gets the smallest volume that suits it, or is to be provisioned for the node.
//
// The package writes nothing. Its choices go into the decision, the fold reserves them, the binder carries them out,
// and Progress says when the cluster has followed.
//
// # Finding a node's volumes
//
// kube-scheduler compares every volume of a class with every node. Here each free volume is filed under a label value
// that its node affinity requires, in lists that are sorted by size. A node looks only at the lists for its own labels,
// and a binary search finds the first volume that is large enough. CSIStorageCapacity objects are filed in the same way.
//
// Say that volumes of 5, 20 and 50 GiB require the hostname a, and one of 10 GiB requires the zone east, in which a
// lies. A claim for 8 GiB finds the 20 in one list and the 10 in the other, and takes the 10.
//
// # Asking about few nodes
//
// The core asks about the nodes with the best scores first, and most often the first one passes. Two things help when
// it does not. If a claim is bound to a volume that few nodes reach, the filter names those nodes. Otherwise it
// remembers the largest suitable volume of each node, so that one comparison judges a node for a claim of any size,
// and it gives the core a key under which to remember the nodes that it rejected. Taking a volume never makes another
// node pass, so those rejections hold until a volume comes free. See cache.go.
//
// The core keeps the scores too, for all pods with like claims. When a volume or a capacity that few nodes reach comes
// or goes, only those nodes are scored again. One that many reach starts the scores afresh, unless another free volume
// is just like it, so that no score can change. See scorekey.go. TestSkippingNodesChangesNoVolume, in test/scenarios, checks that no decision changes.
//
// # Invariant
//
// The choice is the one that Kubernetes' own FindMatchingVolume makes when it is given the volumes by size and name.
// TestTheIndexFindsWhatKubernetesWould and TestSeveralClaimsTakeWhatKubernetesWouldGiveThem check that.
// TestNoWakeUpIsMissedAndNoIndexGoesStale, in package storage, compares the answers with and without the caches.
package volumebinding
