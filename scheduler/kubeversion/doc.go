// Package kubeversion finds out which Kubernetes release's rules apply to a cluster, and which of its fields they ignore.
//
// The rules themselves are in package config. The names here may change between releases of Berth.
package kubeversion
