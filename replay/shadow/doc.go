// Package shadow reads a shadow's log, and says whether the other scheduler really decides otherwise than Berth.
//
// # The problem
//
// Beside a kube-scheduler with the very same configuration, about one binding in six does not go to one of Berth's
// top-scored nodes. kube-scheduler scores only a sample of the feasible nodes. It also sends its bindings in parallel,
// so they are seen in another order than it decided them. A changed weight hides among those disagreements.
//
// # The idea
//
// Nothing is stored for this. [Summarize] folds the log and judges each of the other scheduler's answers again: a
// binding, a preemption, or a pod left pending. It then tries to reproduce each answer that is not Berth's.
//
// A sample is a window of the feasible nodes in kube-scheduler's order, with the scores normalised within it
// (sample.go). If the node wins in a window, the cause is sampling.
//
// A view is the cluster as the other scheduler may have seen it: with bindings in the order of its queue, or without
// the latest changes (views.go). If the answer is Berth's in a view, the cause is a race. Only changes from the time
// when the pod was waiting can be in doubt, so pods that come one at a time have no such excuse.
//
// What neither reproduces is a real difference. But kube-scheduler filters in parallel, so its sample is not always a
// window, and nearly any one binding could be sampling. So weights are judged on all bindings together (weights.go).
// Each other weight of each plugin is a hypothesis, which makes every binding more or less likely than Berth's own
// weights do. One that makes the bindings far more likely is a real difference, and the disagreements that it
// reproduces are put down to its plugin.
//
// A filter that only the other scheduler has looks like sampling, one binding at a time. It shows in a node that is
// Berth's best again and again, and never gets such a pod (avoided.go).
//
// A gang is judged once on whether it fits, waits or preempts (gang.go). Each member's node is then compared with the
// others of the domain that the other scheduler chose.
//
// # An example
//
// Two replicas that spread over zones are decided in the order a, b, and their bindings are seen as b, a. Without a, b
// seems to have gone to a zone that it should have avoided. In the view that has the bindings in the order of the
// queue it is on a top-scored node, so that is a race. Had 300 other pods gone to nodes that win only if
// NodeResourcesFit counts twice, and just 10 to nodes that win only if it counts once, its weight would be named.
//
// # What the tests check
//
// The same configuration shows no real difference, and a changed weight is named.
// TestAShadowTellsSamplingAndRacesFromAChangedWeight in test/live checks both beside a real kube-scheduler.
//
// The package's names may change between releases.
package shadow
