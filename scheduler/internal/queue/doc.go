// Package queue orders pending pods, and keeps those that wait out of the way.
//
// It is derived and never stored: each Epoch starts a new one. It knows nothing
// of nodes or plugins, and has no clock: time is handed in.
package queue
