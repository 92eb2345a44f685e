// Package recorder tests eventlog/recorder and replay/manifest against a real API server.
package recorder
