// Package simulate runs the scheduler's core without a cluster, and plays the rest of Kubernetes around it.
//
// # The API server
//
// The core only turns events into decisions. In a cluster, the events come from the API server, and the binder carries
// the decisions out. A [Scratch] plays both parts on a private state: it makes up the events that a cluster would send,
// and folds them with the same code as a live writer. Every write succeeds at once, and time is only a number that the
// simulation advances. The events form an ordinary log, and equal inputs give equal logs.
//
// # The controllers
//
// A scheduler alone would be too kind a cluster: every pod would come back, and no budget would refuse. A [Model] adds
// the controllers. Its methods do what an operator or a failure would (apply.go, drain.go, nodes.go), and one loop then
// lets the scheduler and the controllers take turns until none has anything to do (model.go). The controllers are in
// replace.go, budgets.go and the files that are named for a kind of workload.
//
// For example, take three replicas on node a, a budget that lets one be unavailable, and room for one more on node b.
// A drain of a evicts the first pod, which spends the budget. Its replacement is bound to b, which restores the budget,
// so the second is evicted. That replacement stays pending, the third eviction is refused, and the drain is blocked.
//
// The model acts only by emitting events, and all that it must remember is in the state. Even a pod that a controller
// has yet to create is there, behind a scheduling gate. So a trial of the core takes back whatever the model did in it.
// The index that makes each step cost only what it touches is derived, and follows a rollback like any other change.
// What an operator knows stays with the caller: the nodes left to drain, and the manifests in an [Applied].
//
// # What the tests check
//
// A trial gives the answer that the real queue gives, and leaves no trace (TestTheModelAnswersAlikeInATrialAndOutside).
// On random clusters, the model ends where kube-controller-manager does (TestTheModelAgreesWithTheControllers in test/whatif).
//
// The package never writes to a cluster, nor to a log that it reads. Its names may change between releases.
package simulate
