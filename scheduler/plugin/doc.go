// Package plugin is how a Go program adds rules of its own to Berth.
//
// A plugin is a type with the methods of any of [Filter], [Score], [Reserve],
// [PreBind] and [PostBind]. [Define] names it, and scheduler.Registry.With adds it to a program.
//
// Filter and Score decide, so they must be pure: the same view gives the same
// answer, with no clock, randomness, I/O or memory of earlier calls. That is
// what lets the log be verified. The other three carry a decision out and may
// do I/O. They are called on an instance of their own, whose state Filter and Score cannot see.
//
// This package holds only the interfaces, and depends on nothing else in Berth. docs/plugins.md has a whole example.
package plugin
