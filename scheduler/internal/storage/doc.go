// Package storage holds what the volume plugins share: looking up a pod's claims with their volumes and classes,
// the CSI form of in-tree volumes, and a cache of one value for each node.
//
// The caches change no plugin's answer, which TestNoWakeUpIsMissedAndNoIndexGoesStale checks.
// The package only reads a cluster.Cluster. The rules themselves are in the plugins.
package storage
