// Package tenant explains a pod to someone who may see only its namespace.
//
// # The problem
//
// A pod's story is full of its neighbours: the pod that evicted it, the budget that spared another, the labels that an
// affinity rule matched. Its sentences also quote extenders, webhooks and libraries, which may say anything. No search
// for names could clean such text, and each new sentence would be a new leak.
//
// # The idea
//
// Nothing is removed from a story. An Explanation is built anew, and only these may go into it:
//
//   - this package's own constant words;
//   - numbers, times, and the names of nodes;
//   - what the pod's own object says;
//   - the names of pods in the same namespace, which all pass through view.pods.
//
// A text from the log may choose among the constants (reasons.go), but is never copied. So whatever package explain
// learns to say later is left out here until someone words it. Names of namespaces are reused, so lookup.go also
// checks that a pod belongs to the namespace that has the name now.
//
// # An example
//
// The story says "Evicted from n1 for bank/ledger (priority 1000 over 0)". The recorded decision has the node n1 and the
// pod bank/ledger. The node is copied. The pod is not in the namespace shop, so it is only counted, and the tenant reads
// "Preempted from n1 by a pod of higher priority in another namespace".
//
// # What the tests check
//
// No answer holds a name, UID or label from another namespace, a node's label or taint, or a quoted message.
// TestNoAnswerNamesAnotherNamespace asks about every pod of random histories. The names here may change between releases.
package tenant
