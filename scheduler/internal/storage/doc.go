// Package storage is what the volume plugins share: a pod's claims, where a
// volume can be reached from, and the CSI form of in-tree volumes.
//
// It only reads a cluster.Cluster, and judges no node.
package storage
