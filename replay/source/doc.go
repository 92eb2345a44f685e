// Package source opens what --from names, and resolves --at, --since and --until in it.
//
// It only reads: it takes no lock, changes no file, and starts no server. Manifests
// and a live cluster are told apart from logs here, and read by the caller.
package source
