// Package serve is the scheduler's HTTP listener: TLS, tokens, health and profiles.
// It knows nothing of scheduling; its checks and metrics are handed in.
package serve
