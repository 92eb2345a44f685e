// Package framework is the contract between the core and its built-in plugins.
//
// A plugin prepares once for each pod, and the value that it returns then
// judges or scores nodes. Everything here is pure: no clock, randomness or I/O,
// and no answer that depends on map order, a slot or an intern number. A
// rejection is a Code; it becomes text only when it is shown.
package framework
