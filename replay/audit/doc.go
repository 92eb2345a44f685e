// Package audit checks placement rules, written in CEL, for every placed pod at every moment of a log.
//
// A rule speaks of one moment: a pod, its node, its namespace and its neighbours, which are the node's other pods.
// This package supplies time. It judges every pod that is placed when the stretch begins, and then judges again
// whatever an event may have changed. A run of moments with one result other than a pass is a [Finding]:
//
//	event 10  web-1 is bound to n1, which is in eu-west-1    passes
//	event 20  n1 is relabelled to us-east-1                  a violation begins, and event 20 is its cause
//	event 30  web-1 is deleted                               it ends
//
// Nothing is judged between a writer's last event and the next Synced, since the state may then be one that never was.
// Such a gap is a doubt, which keeps every rule from passing. So is an outage, and a time at which a running
// scheduler left changes out (omissions.go).
//
// # Evaluating seldom
//
// An evaluation costs more than reading an event, and one binding changes the neighbours of every pod on a node.
// Two things keep evaluations rare.
//
// Compiling a rule shows which fields and labels it reads. Objects that agree in those form a class, which the rule
// cannot tell apart. An event that leaves its object in its class needs no work, and results are cached by class.
//
// Most rules about neighbours have the form neighbours.all(p, ...). Such a rule is pairwise: it holds for a set of
// neighbours if it holds for each of them alone. So an arrival is checked against each pod of the node once, and a
// departure matters only to the pods that failed because of it. Any other rule is given the whole list.
//
// Decoding is as costly, so objects are kept as their logged bytes. A pod is decoded only once it is placed, and then
// only when a part that some rule reads has changed.
//
// The invariant is that none of this changes a result. TestAuditAgreesWithBruteForce holds it, by checking every
// pod after every event of random histories, with rules that are written again in Go.
//
// The package's names may change between releases.
package audit
