// Package live tests `berth run` as a process, against a real API server.
package live
