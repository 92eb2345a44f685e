// Package nodevolumelimits keeps a node within the number of volumes that each CSI driver can attach to it.
// It also keeps a pod off the nodes that lack its driver, if the CSIDriver asks for that.
// In-tree volumes count under the driver that they were migrated to. The package only reads the cluster.
//
// Counting a node's volumes takes a lookup for each claim of each of its pods, which is too slow to do for every node
// and pod. So the plugin keeps, for a driver and a number of new volumes, which nodes are too full for that many. It
// counts a node again when its pods change, or when an object changes that the last count read.
//
// Say that a node has a limit of 3, and holds the volumes a, b and c. It is full for one more, and a pod with the
// volume d is rejected with no count. A pod with the volume b would add nothing, so for that pod the node is counted.
//
// The answer is always that of a fresh count. TestNoWakeUpIsMissedAndNoIndexGoesStale, in package storage, checks that.
package nodevolumelimits
