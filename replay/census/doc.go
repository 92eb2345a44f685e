// Package census describes a cluster at one moment, for berth state and the web page: as rows of nodes, pods,
// open decisions and devices, or as manifests. It also adds up the usable room (room.go), and counts one workload's pods (workload.go).
//
// It has no scheduling rule of its own: what a node holds and what a pod asks for come from the scheduler's core.
// Its names may change between releases.
package census
