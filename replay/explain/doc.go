// Package explain tells what became of a pod, and why.
//
// # The problem
//
// The log records what was decided: a node, some victims, or a count of the reasons why nothing fitted. It does not
// record every node's scores, since they would be far larger than all the rest of it. Yet "why not that node?" is
// what people ask, often long after the pod and the node are gone.
//
// # The idea
//
// A decision depends only on the events before it, so the missing detail can be computed again. A request takes four steps:
//
//  1. Find the pod in the log's index of pods (target.go, choose.go).
//  2. Read only that pod's events, which give its life and its fate (life.go).
//  3. Restore the cluster as it was just before the decision in question, from the nearest snapshot, and have the
//     scheduler's own core decide again with a report on every node (gather.go, stateat.go).
//  4. Put the result into sentences (tell.go, and the files that it calls). For a pod that fits nowhere, package
//     advice adds what would place it (advise.go). For a controller, its own counts come first (workload.go).
//
// A member of a gang was decided together with the others, so step 3 repeats the whole search at the header of its run,
// and reports on the nodes as they were just before the member's own decision (member.go, gang.go).
//
// So the cost depends on the size of the cluster, and not on the length of the log.
//
// # An example
//
// The log says that event 40 bound web-1 to n2, and the request asks about n1. The state after event 39 is restored and
// web-1 is decided again. The core chooses n2, as recorded, and reports totals of 470 for n2 and 450 for n1, with all of
// the difference in NodeResourcesFit. The answer names that plugin and its 20 points. Had the core chosen n1, those
// scores would explain nothing about the record: the story would still say that the pod went to n2, and then say that
// the rules give another answer.
//
// # What the tests check
//
// The record always stands, and recomputed reasons are given for it only if the recomputed decision equals it. A
// decision that cannot be recomputed costs the reasons, but never the story. See TestTheRecordStandsWhateverIsRecomputed
// and TestPodsOlderThanTheLog, and TestIncidents in test/incidents for a real cluster.
//
// The package only reads a log, and has no scheduling rule of its own. Its sentences quote names and messages from the
// cluster, so escape them before showing them. Its names may change between releases.
package explain
