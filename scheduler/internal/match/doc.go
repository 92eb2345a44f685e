// Package match holds the matching that several plugins share: node selectors against nodes,
// tolerations against taints, and a pod against the Services and the controller that select it.
//
// It also builds keys, which are strings that are equal for pods that ask the same of a node. A plugin
// gives such a key to the core, which then reuses one pod's results for the next. The package only
// reads: it rejects no node, words no message and changes no object.
package match
