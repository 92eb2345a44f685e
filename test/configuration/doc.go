// Package configuration holds Berth's reading of configuration files against a real
// kube-scheduler's, and tests berth config as a program.
package configuration
