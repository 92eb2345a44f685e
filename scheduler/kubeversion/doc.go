// Package kubeversion finds out which Kubernetes release's rules apply to a cluster, and which of its fields they ignore.
//
// A [Choice] that is taken from an API server or from nodes always names a release that this program has rules for.
// For a cluster outside that range it names the nearest one, and carries a warning.
//
// The rules themselves are in package config. The names here may change between releases of Berth.
package kubeversion
