// Package framework is the contract between the core and its built-in plugins. It
// holds interfaces and the arithmetic of scores, and no scheduling rule. (A program
// that embeds Berth implements package scheduler/plugin instead.)
//
// # A plugin works in two steps
//
// A plugin is built once for each profile, from [Settings]. For each pod, its
// PreFilter or PreScore does whatever does not depend on the node, and returns a
// [Filter] or a [Scorer]. That value is then asked about nodes. It takes the place of
// kube-scheduler's CycleState. This plugin keeps pods off cordoned nodes:
//
//	type plugin struct{}
//
//	func New(framework.Settings) (framework.Plugin, error) { return plugin{}, nil }
//
//	func (plugin) Scope() framework.Scope { return framework.NodeObject }
//
//	func (plugin) PreFilter(framework.Input) framework.Filtering {
//		return framework.Filtering{Filter: filter{}}
//	}
//
//	type filter struct{}
//
//	func (filter) Check(node *cluster.Node) framework.Code {
//		if node.Object.Spec.Unschedulable {
//			return -1 // below zero, because evicting pods would not help
//		}
//		return framework.Pass
//	}
//
//	func (filter) Reasons(framework.Code) []string {
//		return []string{"node(s) were unschedulable"}
//	}
//
//	func (filter) Explain(*cluster.Node, framework.Code) framework.Detail {
//		return framework.Detail{Text: "cordoned", Fix: "uncordon the node", Effort: 1}
//	}
//
// CONTRIBUTING.md lists the steps for adding a plugin. A plugin sees only the fields that
// eventlog/trim records. If it changes a decision under an existing configuration, it needs
// a behaviour in scheduler/config/behaviours.go, so that old logs still verify.
//
// The other interfaces in this package are optional. The core finds them by type
// assertion, so a method with a misspelt name is silently not used.
//
// # Local plugins
//
// A plugin is local if its answer for a node depends only on the pod's spec and on
// that one node, as with taints and resources. It says so with its [Scope]. The core
// prepares a local plugin once for all pods with the same spec, caches its answers by
// node, and knows which changes may wake a pod that it rejected.
//
// The cache is shared by all pods for which the plugin returns the same Key. So the
// Key must spell out everything that the Filter or Scorer took from the pod. A filter
// that compares a requested amount, say, puts that amount in its Key. The example
// above takes nothing from the pod, so its Key is empty.
//
// Any other plugin, such as inter-pod affinity, has the scope [Everything]. It is
// prepared for every attempt, and should be a [Waker] if it rejects nodes. Its filter
// should be a [BulkFilter], or the core has to filter and score every node.
//
// # What every plugin must promise
//
// A decision must come out the same when the log is replayed. So a plugin has no
// clock, randomness or I/O, and changes nothing in the cluster. No answer may depend on
// the order of a map, on a node's slot (its index in the cluster's arrays), or on the
// number of an interned string, since all of those differ between runs.
//
// Two tests in test/scenarios check this for the plugins that their random histories
// use. TestCachesAndThreadsChangeNoDecision finds a wrong Scope or Key, and
// TestNoPendingPodFitsOnceAllIsQuiet finds a Waker that misses a change.
package framework
