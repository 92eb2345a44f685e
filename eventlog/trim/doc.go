// Package trim cuts a Kubernetes object down to the fields that may be logged.
package trim
