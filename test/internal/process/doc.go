// Package process runs the programs that tests and demos need as children that cannot outlive their parent.
// It knows nothing of Kubernetes or Berth, and signals only what it started.
package process
