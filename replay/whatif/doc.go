// Package whatif says what another configuration, Kubernetes release or cluster would have made of a recorded run.
//
// # The problem
//
// A log mixes two kinds of event. Some came from outside: a pod arrived, or a node joined. Others followed from the
// scheduler's own decisions: a pod appeared on a node, or a victim was deleted. Once one decision is changed, the
// later events of the second kind describe a cluster that would never have existed.
//
// # The idea
//
// There are two ways to deal with that, and [Options] chooses between them.
//
// The open loop makes each recorded decision again on the state that it really had, notes any difference, and then
// applies the recorded decision all the same (again.go, overlay.go). Each answer is exact, but none builds on another.
//
// The closed loop does the same only up to the first decision that differs. From there on it simulates: it takes the
// events that came from outside, drops those that followed from recorded decisions, and makes its own decisions stand
// (simulation.go, pods.go, objects.go). A pod runs for as long as it really did, counted from its simulated binding.
// That needs knowledge of the future, so the log is read once beforehand (record.go). Whatever has to be guessed is
// listed in the report (assume.go).
//
// The closed loop can also lose, drain or add nodes (change.go). The model of the controllers then replaces the pods that
// the simulation removes, and a replacement takes over the recorded end of its original (removals.go). A simulation can
// stray from the record with nothing changed at all, so a control run measures that.
//
// Under another Kubernetes release, each difference also names the rule behind it (blame.go).
//
// # An example
//
// Nodes a and b each hold one pod. In the record, the pods first and second both arrive at 0 s; first runs on a for
// 60 s, and second on b for 100 s. A third arrives at 120 s. In the closed loop without b, second waits for a until
// 60 s. Its recorded deletion at 100 s is dropped, and it runs until 160 s, so the third pod waits for 40 s.
// TestRunTimeCountsFromTheSimulatedBinding is this case.
//
// # What the tests check
//
// Under the log's own configuration, neither loop finds a difference. Under another, the closed loop places every pod
// where a fresh simulation of the same manifests does. See TestClosedLoopGivesWhatSimulateGives, and
// TestLookingBackOnARealRun in test/whatif for a real cluster.
//
// The package calls no extender, writes nowhere, and has no scheduling rule of its own. Its names may change between releases.
package whatif
