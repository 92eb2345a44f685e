// Package scheduler is Berth's core. Given the events so far, it says which pod
// is tried next and where that pod goes.
//
// It owns what is derived from the state and never stored: the queue, the counts
// and the caches. It may not read a clock, draw a random number, do I/O or start
// a goroutine, because a decision must come out the same when the log is
// replayed. Work that needs the outside world leaves as a [Question], and its
// result comes back as a logged Answer.
//
// [Registry] and the Registry field of [Options] are for embedding programs. The
// other names may change between releases.
//
// # Reading order
//
// core.go applies each event, and pending.go keeps the queue in step with it.
// next.go takes a pod from the queue, and attempt.go runs one attempt for it,
// which kube-scheduler calls a scheduling cycle. filter.go finds the feasible
// nodes and score.go picks the best. If there is none, reject.go words the
// message and preempt.go looks for victims. The pod then waits (waiting.go) until
// a change wakes it (wake.go). Package internal/framework describes the plugins,
// and defines the word "local", which is used throughout.
//
// # Choosing a node without scoring all of them
//
// The winner is the feasible node with the highest total score. Ties go to the
// node that was chosen longest ago, and then to the lowest name. Scoring every
// node for every pod is slow, and kube-scheduler's remedy, a sample of the nodes,
// can miss the best one. Berth instead skips a node only where it can prove that
// the node loses. It has two proofs, which the code calls shortcuts, and scores
// every node if neither applies.
//
// The first serves a pod like many recent ones (rank.go). Pods that the cached plugins
// treat alike form a class. For a frequent class, package internal/column
// keeps the nodes ranked by the local plugins' scores. The other
// plugins, such as topology spread, are asked only about the top of that ranking.
// Suppose that it begins with a, b and c, whose totals are 180, 180 and 170. If
// spread gives a less than its top score, but gives b the top score, then b wins:
// it has overtaken a, and no node further down can overtake it. Had only c got
// the top score, nothing would be proven.
//
// A ranking takes a pass over all nodes to build, which a small app never repays.
// So the second proof serves any pod, and prepares nothing for it. The cluster keeps
// its nodes in pools, such as "the tainted 8-cpu nodes of zone a". Taints, affinity
// and spread give one score to a whole pool, apart from a few exceptions, such as
// the hosts of the pod's own app. So those plugins score only a sample (pool.go): the
// feasible exceptions, and one other feasible node of each pool.
//
// That leaves the scores that depend on a node's load (band.go). Each pool is a tree
// of bands, which are nodes of similar load, and a scorer gives an upper bound for a
// whole band. Suppose that the sample gives pool p 500 and pool q 480, and that p's
// two bands have the bounds 190 and 175. The search goes down the first, whose best
// node has 178, or 678 in all. The second band can reach only 675 and is skipped, and
// so is all of q unless its bound is at least 198. The search notes 178 on the first
// band, so the next replica starts from a tighter bound.
//
// A pod with storage can often use only some nodes. A filter may name those, as for
// a claim that is bound to a local volume, and then no other node is looked at. Or it
// may give a key under which its rejections last, and the ranking then leaves out the
// nodes that it has rejected. See Within and KeyedFilter in internal/framework.
// A scorer may give a key in the same way, and is then cached like a local one.
//
// No shortcut may change a decision. In test/scenarios,
// TestSkippingNodesChangesNoDecision, TestSearchingPoolsChangesNoDecision,
// TestSkippingNodesChangesNoVolume and TestCachesAndThreadsChangeNoDecision play random
// histories with and without [Options.NoCaches], and compare every decision.
//
// # Extenders
//
// An extender is a call over the network, so an attempt that needs one stays open
// while other pods are decided (open.go). The extenders are asked about the nodes that
// the plugins score highest, and about more only if they refuse all of those
// (shortlist.go). When the reply is in the log, the attempt runs again on the state as
// it is then. So the decision is still a function of the log, and never takes room that
// has gone meanwhile.
//
// Suppose that pod a needs a slow extender and fits only on node n, and that b and c,
// which need none, come after it. If n has room for a and b, then b is bound at once.
// If c would then take the rest, c waits until a is decided (yield.go). The log gets a
// Deferral for a and one for c, so that verification can tell that neither was passed
// over. The tests in test/scenarios/extenders_test.go check this.
//
// # Gangs
//
// The pods of a group are of no use until its minimum of them run, so they are decided
// together: a group is one item in the queue (groupqueue.go), and its decision is a
// run of events that binds at least the minimum, or none (groupattempt.go).
//
// A member's place depends on those of the others, through resources, affinity, volumes
// and devices. Rather than teach that to every plugin, the search folds each member's
// binding in a trial (trial.go), decides the next member as any pod, and rolls all back.
// Say that a launcher of 2 cpus and a worker of 8 meet nodes of 8 and 2. First a count
// from the local filters shows that both might fit, which spares a hopeless gang any
// trial (groupdomain.go). Then the members go largest first, each to its best node
// (groupsearch.go), which works here. Had it failed, a depth-first search would have
// revisited the choices, for a bounded number of tries (groupbacktrack.go).
//
// If there is no free room, groupclear.go finds the pods whose leaving would make some
// at the least cost. A preemption evicts those (grouppreempt.go). A gang that may not,
// and has waited long, has their room held as they leave (grouphold.go).
//
// Every placement has passed the filters in a trial, so the search can miss one but never
// make one up. TestTheSearchFindsWhatBruteForceFinds in test/scenarios checks both.
//
// # Waking
//
// A pod that fits nowhere must be tried again as soon as it might fit. Trying
// every waiting pod after every change would do that, but would leave no time for
// new pods. So the core remembers what blocked each pod, and wakes it only for a
// change that could remove one of those blockers, as kube-scheduler's queueing
// hints do. Pods that must get the same answer also share one wait set, of which a
// change wakes only the first pod. The next one follows if that pod's answer was new.
//
// Suppose that 1,000 replicas wait for cpu. A new PersistentVolume wakes none of
// them. A pod that leaves its node wakes the first, which is bound. That wakes the
// second, which gets the same rejection as before, so the other 998 are not tried.
//
// A needless wake-up costs one attempt, but a missed one leaves a pod pending, so
// every doubt is settled by waking. The invariant is that no pending pod fits once
// the queue is idle, and TestNoPendingPodFitsOnceAllIsQuiet checks it. As a safety
// net, waiting pods are also retried every five minutes. A pod that is placed only
// by that retry is reported in [Step.Missed].
package scheduler
