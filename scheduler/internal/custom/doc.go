// Package custom runs an embedding program's plugins: Filter and Score inside
// the core, as framework plugins, and the rest for the binder.
//
// It keeps slots and the order of arrays from them, lets them change nothing, and turns their panics into errors.
package custom
