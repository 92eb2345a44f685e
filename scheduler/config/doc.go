// Package config turns a KubeSchedulerConfiguration, a Policy or an algorithm provider into
// the one effective Config that the scheduler runs with and that an Epoch records.
//
// It owns defaulting, merging and validation, which follow kube-scheduler 1.34. It knows
// plugins by name only, and never talks to a cluster. Load alone reads files.
package config
