package incident

// Topic says what a line of a summary is about.
type Topic string

// The topics of what happened.
const (
	TopicNodesLost       Topic = "nodesLost"
	TopicNodesRecovered  Topic = "nodesRecovered"
	TopicNodesAdded      Topic = "nodesAdded"
	TopicNodesDeleted    Topic = "nodesDeleted"
	TopicNodesCordoned   Topic = "nodesCordoned"
	TopicNodesUncordoned Topic = "nodesUncordoned"
	TopicNodesTainted    Topic = "nodesTainted"
	TopicNodesUntainted  Topic = "nodesUntainted"
	TopicNodesEdited     Topic = "nodesEdited" // their labels or their size
	TopicRollout         Topic = "rollout"
	TopicScaled          Topic = "scaled"
	TopicCreated         Topic = "created"
	TopicDeleted         Topic = "deleted"
	TopicConfiguration   Topic = "configuration" // the scheduler's, with its version, rules and mode
	TopicRestart         Topic = "restart"
	TopicPolicy          Topic = "policy" // classes and disruption budgets
	TopicEvictions       Topic = "evictions"
	TopicRejected        Topic = "rejected"
	TopicFailedWrites    Topic = "failedWrites"
	TopicWaits           Topic = "waits"
	TopicOmitted         Topic = "omitted" // it stands for the lines that did not fit
)

// The topics of what is still wrong.
const (
	TopicDown        Topic = "down"
	TopicCordoned    Topic = "cordoned"
	TopicPressure    Topic = "pressure"
	TopicPending     Topic = "pending"
	TopicGangWaiting Topic = "gangWaiting"
	TopicGangShort   Topic = "gangBelowMinimum" // some members run, and are of no use without the others
	TopicUnreplaced  Topic = "unreplaced"       // a StatefulSet's terminating pods that do not go
	TopicStuck       Topic = "stuck"            // any other terminating pods that do not go
	TopicStranded    Topic = "stranded"         // pods that have not been evicted from a node that is down or gone
	TopicNotCreated  Topic = "notCreated"
	TopicPaused      Topic = "paused"
	TopicSlowBinding Topic = "slowBinding"
	TopicBudgets     Topic = "budgets"
)

// topicsByImportance decides which lines stay when not all fit.
var topicsByImportance = []Topic{
	TopicDown, TopicPaused, TopicGangShort, TopicPending, TopicGangWaiting, TopicUnreplaced, TopicNotCreated, TopicSlowBinding, TopicStranded, TopicCordoned, TopicStuck, TopicPressure, TopicBudgets,

	TopicNodesLost, TopicConfiguration, TopicEvictions, TopicNodesCordoned, TopicNodesDeleted, TopicRejected, TopicRollout,
	TopicNodesTainted, TopicFailedWrites, TopicNodesRecovered, TopicRestart, TopicNodesAdded, TopicScaled, TopicNodesUncordoned,
	TopicNodesUntainted, TopicPolicy, TopicCreated, TopicDeleted, TopicNodesEdited,
}

// topicsByWorkload give a few workloads a line each, if there is room.
var topicsByWorkload = []Topic{TopicRollout, TopicScaled, TopicRejected, TopicPending, TopicUnreplaced, TopicNotCreated}
