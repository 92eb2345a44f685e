// Package queue decides which pending pod is tried next, and keeps the pods that wait out of the way.
//
// The queue is derived and never stored, so each Epoch starts a new one. It knows
// nothing of nodes or plugins, and has no clock: the caller hands the time in.
//
// # A pod's way through the queue
//
// A new pod is active. [Queue.Pop] returns the next active pod, which is then held
// while the caller tries it. After an error the pod backs off ([Queue.Retry]). If it
// fits nowhere, it waits in a [WaitSet] until the caller wakes that. A pod that was
// given a node stays held, and is removed when it is seen bound. pause.go slows down a
// namespace whose bindings keep failing.
//
// A gang is one item, which stands for all its pending pods. The caller decides when
// it is woken, and how long it backs off ([Queue.Delay]).
//
// # Turns
//
// A pod of higher priority always goes first, and among equals the one that came
// first does. That alone would let one namespace's long backlog, or a wake-up of many
// waiting pods, keep every new pod waiting. So within a priority there are two levels
// of turns. New pods take turns with retries, and within each of those two classes the
// namespaces take turns.
//
// The caller reports the work of each attempt ([Queue.Charge]). A turn ends when it has
// cost [TurnWork] and somebody else is waiting. Whoever had the turn then goes behind
// all that is queued at that moment. With no contention, or with little work, the order
// stays that of arrival.
//
// For example, let namespace a have 10,000 active pods, and let one pod of b come after
// them. A turn is worth 64 bindings. After those, a goes behind b's pod, which is tried
// next, and then a has the scheduler to itself again. Since a is now known to have a
// long backlog, a later pod of b waits for only one of a's.
//
// # Invariants
//
// Turns never overrule priority (TestTurnsNeverOverrulePriority), they change the order
// only after a turn's worth of work (TestNamespacesTakeTurnsOnlyWhenOneHasUsedMuch), and
// no backlog holds up a new pod for long (TestALongBacklogGivesWayToEachNewcomerAtOnce).
package queue
