// Package library tests Berth with other people's code, on a real API server:
// a custom build, an embedding program with its plugins, and extenders.
package library
