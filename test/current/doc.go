// Package current tests what only a later release of Kubernetes has, on the newest control plane.
// That one is built from source, so these files have the build tag "current": `make test-current` runs them,
// and `make test` does not.
package current
