// Package wire is the positional binary encoding of events and state entries.
//
// A type lists its fields once, in a method that takes a Coder, and that one
// list both writes and reads it. The encoding carries no field names: the
// format version of the frame, snapshot or file around it says what it holds.
package wire
