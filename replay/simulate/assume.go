package simulate

import (
	"slices"
)

// assumption is a sentence of a report, for something that the model cannot know.
type assumption string

const (
	assumeReady assumption = "A pod is ready as soon as it has a node, and a deleted pod leaves without delay. " +
		"No autoscaler, quota or admission webhook acts, and only the input's LimitRanges give defaults."
	assumeCopies assumption = "A pod that a controller adds or replaces is like one that it has."
	assumeDrain  assumption = "A drain cordons all its nodes, then evicts node by node and waits for as long as a budget can recover. DaemonSet and static pods stay."
	assumeLoss   assumption = "A lost node never returns, and nobody deletes it or its pods. The answer is for when its pods' tolerations have run out, " +
		"which by default takes about six minutes."
	assumeRollout            assumption = "An update is played as its rollout. Which old pod goes first can differ in a cluster."
	assumeChanged            assumption = "Environments, commands and the like are not recorded, so an update that changes nothing else is taken to change these, and to roll out."
	assumeUnchanged          assumption = "Environments, commands and the like are not recorded, so an update that changes only the replicas is taken to leave these alone."
	assumeFieldRemoved       assumption = "A field that only the live template has is taken to be removed by the update, which then rolls out."
	assumeNoRollout          assumption = "An update that is paused, OnDelete or behind a partition leaves the old pods, so their successors were not tried."
	assumeProvisioned        assumption = "A new volume of an Immediate class can be reached from every node that the class allows. A real one may be tied to one zone."
	assumeOthersWait         assumption = "The cluster's own pending pods stay pending, since the manifests free no room for them."
	assumeCustomController   assumption = "A controller that is not built into Kubernetes replaces its pods as a ReplicaSet does."
	assumeJobRetries         assumption = "Jobs that are not recorded replace their pods, however many fail."
	assumeOrdered            assumption = "StatefulSets whose podManagementPolicy is not known have the default, OrderedReady."
	assumeInferredDaemonSets assumption = "DaemonSets that are not recorded are inferred from their pods, without their node affinity."
	assumeDaemonRefused      assumption = "A DaemonSet whose pods name a class that is not in the input makes none."
	assumeFirstProfile       assumption = "The first profile places the new pods of other schedulers."
	assumeVictimsStayAway    assumption = "No victim of preemption is replaced."
	assumeNoExtenders        assumption = "The configuration's extenders were not called."
)

// Assumptions lists what the model has had to assume so far, in trials too.
func (m *Model) Assumptions() []string {
	var list []string
	for text := range m.assumed {
		list = append(list, string(text))
	}
	slices.Sort(list)
	return slices.Insert(list, 0, string(assumeReady))
}
