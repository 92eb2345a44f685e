// Package noderesources has the two plugins that weigh a pod's requests against
// a node's room: NodeResourcesFit and NodeResourcesBalancedAllocation.
package noderesources
