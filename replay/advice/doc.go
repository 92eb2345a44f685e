// Package advice finds changes that would place a pending pod, and proves each by trying it.
//
// # The problem
//
// Each filter can say what would lift its own objection, but that is poor advice. The rule that is easiest to drop
// is often the one that matters most, as the taint on a dead node is. And lifting one objection may only uncover the next.
//
// # The idea
//
// The search begins with the nodes that the pod is meant for, and takes one of each kind of rejection. For such a node it
// picks a remedy for the first objection (remedies.go), makes that change on a scratch state, and has the core decide
// again (trial.go). It repeats this until the core binds the pod, and then leaves out each change that the others make
// needless. It also tries one more node, and a rollout that stops an old pod first. Only if none of this gives mild
// advice does it drop an isolation rule, and then it says so. It never tolerates a lifecycle taint or unpins a DaemonSet's pod.
//
// A running pod is moved only if its disruption budget lets it go, and the core places its replacement on another node (move.go).
//
// The number of trials is fixed, and each costs about one decision, however many nodes there are to choose from.
//
// For a member of a gang, a trial proves something only if it places the whole gang. A change to the pod is then made
// to all its like members, and the search also tries several more nodes and a lower minimum (gang.go).
//
// # An example
//
// Zone c is down, and a pod is spread over the zones a, b and c. Node a1 objects that a has too many pods. The remedy
// is nodeTaintsPolicy: Honor, with which the core binds the pod to a1. Node c1 objects with its taint. The remedy is
// to bring c back, after which the core binds the pod to c1. Both are advice, and tolerating c1's taint is never tried.
//
// # What the tests check
//
// Following a piece of advice places the pod on the node that it names, and asking changes no later answer.
// TestFollowingTheAdvicePlacesThePod checks both on random clusters, where it applies the advice from its JSON with code
// of its own. The names here may change between releases.
package advice
