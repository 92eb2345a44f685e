// Package noderesources has the two plugins that weigh a pod's requests against
// a node's room: NodeResourcesFit and NodeResourcesBalancedAllocation.
//
// They run for every pod on every node, so beside the plain rule they have quicker forms that read
// the cluster's dense arrays, and upper bounds with which the core skips whole bands of nodes. In
// test/scenarios, TestSearchingPoolsChangesNoDecision checks that the bounds change no decision.
// TestNoNodeBeatsTheBoundOfItsBand checks the subtlest of them, in balancechange.go, band by band.
// The package only reads the cluster.
package noderesources
