// Package binder carries the scheduler's decisions out against the API server, and reports how each one ended.
//
// # The problem
//
// A decision reserves room on a node. The room may be freed only when it is certain that the binding has not
// landed and never will, or else two pods get it. But a request that times out may still land a minute later, and
// so may a request of an old leader that was paused. A webhook can also hang or refuse every write in one
// namespace, and that must not hold up the others.
//
// # The idea
//
// Every binding carries the UID and the resourceVersion of its pod, and only a version that is in the log. So a
// later leader knows every binding that may be on its way, and any leader can stop one with a fence: a write to the
// pod's status that moves it to another version. A binding goes without a version only after the log has said so.
// No fence stops that one, so it is sent again until the pod is bound or deleted.
//
// The writer submits an [Order] for each decision that the log has acknowledged. It becomes a [Task]:
//
//	Submit --> ready --Start--> running --Finish--> finished: the Outcome is logged
//	             ^                 |
//	             +-----------------+  proceed       it has another request to make
//	             +-- backoff ------+  retry         a request got no definite answer
//	             +-- Resume -------+  awaitVolumes  a controller has yet to bind the volumes
//	             +-- Confirm, Deny +  awaitLog      the log must first hold a version or a Progress event
//	             +-- shared write -+  awaitJoin     the pod is being added to a ResourceClaim with others
//
// While it runs, a binding goes through the stages in bind.go. If one fails for good, giveup.go finds out what
// became of the binding, fences it if need be, and undoes the earlier stages.
//
// A pod with volumes or claims may first be nominated to its node, in nominate.go. That patch moves the pod's version,
// so the binding waits until the log has the new one. A preemptor may withdraw such a binding, in requeue.go.
//
// A gang's member may be parked after PreBind, until the writer knows that the rest of the gang has come as far.
// The status of the groups themselves is written in group.go.
//
// # An example
//
// Decision 40 gives the node "a" to a pod at version 7. The binding times out, so it is in doubt, and the task sends
// it again after a backoff. Meanwhile the node is deleted, and the writer withdraws the decision. The task reads the
// pod. If the pod is on "a", the binding landed after all and the Outcome is Done. If it is still at version 7, the
// task writes the reason to its status, which makes version 8. The binding can then only end in a conflict, so the
// Outcome is Failed and the room is free.
//
// # Whose turn it is
//
// Tasks wait in lanes: bindings and evictions, then conditions, then Events, and beside those the status of groups
// that are bound. Within a lane each namespace has a queue of its own, called a flow. Higher priority goes first, and
// flows of equal priority take turns. The core may decide only a window of 256 bindings ahead of the binder, so that
// an urgent pod never waits behind a long backlog. A flow whose writes hang or are refused is stuck: it leaves the
// window, and is served by a narrow lane of a few requests.
//
// # What the tests check
//
// No node is ever overcommitted, and every binding that lands is in the log. TestSeeds and TestACrashAtEveryStep in
// test/faultsim check that under crashes, pauses and lost replies. The tests in test/isolation check on a real API
// server that a webhook holds up no other namespace, and the tests here check the order of the work.
//
// A [Binder] belongs to the writer's goroutine and does no I/O: only [Task.Run] does. The package reads no cluster
// state and decides nothing. Its names may change between releases.
package binder
