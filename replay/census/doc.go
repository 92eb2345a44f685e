// Package census describes a cluster at one moment: as rows, or as manifests.
//
// It applies no rule of its own. What a node holds and what a pod asks for come from the core.
package census
