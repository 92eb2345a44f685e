// Package metrics is everything that /metrics and /metrics/resources say. docs/reference/metrics.md lists it.
//
// Each replica has its own registry, and nothing here is global. It only reads: no decision depends on it.
package metrics
