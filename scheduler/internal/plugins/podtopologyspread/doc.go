// Package podtopologyspread keeps like pods evenly spread over zones, hosts or any other label's domains.
//
// A constraint selects pods and names a topology key. The nodes that share a value of that label are a
// domain. A hard constraint (DoNotSchedule) rejects a node if the pod would put the node's domain more
// than maxSkew ahead of the emptiest one. A soft one (ScheduleAnyway) scores emptier domains higher.
//
// For example, zones a, b and c have 3, 2 and 2 matching pods, and maxSkew is 1. A pod in zone a would
// make it 4 against 2, so only the nodes of b and c pass. If preemption tries a copy of a node in zone a
// with one of those pods removed, the filter corrects the count to 2, and that node passes too.
//
// Nearly every pod of a Deployment has the default constraints, so counting must be cheap. It has three
// steps, each of which is kept for as long as it holds:
//
//   - Which nodes count, and in which domain, changes only when a node does (domains.go).
//   - The pods in each domain are summed from the cluster's counts by node. A large app's sums are kept,
//     and corrected for the nodes on which pods came or went (counter.go).
//   - Checking or scoring a node is then one array lookup for each constraint (filter.go, score.go).
//
// The core may score only a sample of the nodes. That is exact if each constraint's key is either one
// that the pools share, or the host name. The hosts of the app's pods are then the only exceptions.
//
// The package never changes the cluster, and what it keeps changes no answer, which
// TestKeptSpreadCountsChangeNoDecision in test/scenarios checks. Scores use floating point, with every step
// rounded so that all CPUs agree; TestLogarithmGivesTheScoresThatMathLogDoes checks that this costs no accuracy.
package podtopologyspread
