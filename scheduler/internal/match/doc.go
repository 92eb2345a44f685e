// Package match holds the matching that several plugins share: node selectors against nodes,
// tolerations against taints, and a pod against the Services and the controller that select it.
package match
