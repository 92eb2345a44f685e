// Package trim cuts a Kubernetes object down to the fields that may be logged.
//
// Objects hold secrets, in a pod's environment or a volume's options for instance, and they change all the time in ways
// that no rule reads. So a [Trimmer] builds a new object from an allow-list of fields. A node whose heartbeat has moved
// then trims to the same bytes as before, and costs the log nothing.
//
// testdata/fields.txt says what becomes of every field of every recorded kind. TestEveryFieldHasAClass fails when a
// Kubernetes library adds a field, and TestTrimmingFollowsTheClasses when the code and that file disagree.
//
// The package does no I/O and never changes an object that it is given. Its names may change between releases.
package trim
