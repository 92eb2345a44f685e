// Package defaultpreemption finds the pods whose eviction lets a more important one fit, at the least cost.
// It weighs every node. It only plans: the binder evicts, after the plan is in the log.
package defaultpreemption

// Name is the plugin's name in a configuration.
const Name = "DefaultPreemption"
