// Package manifest reads Kubernetes manifests as people save them, and turns
// them into the objects that a cluster would hold once they were applied.
//
// [Parse] reads, [Set.Admit] plays the API server and the controllers that make
// pods and claims, and [Read] does both. The result depends on the input alone:
// there is no clock, no randomness and no cluster. Nothing here schedules.
package manifest
