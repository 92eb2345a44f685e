package tenant

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/replay/advice"
)

var plainChanges = map[advice.Action]string{
	advice.DropHostPorts:    "no host port",
	advice.DropNodeAffinity: "its required node affinity dropped",
	advice.DropPodAffinity:  "its required pod affinity dropped",
	advice.DropAntiAffinity: "its required anti-affinity dropped",
	advice.Tolerate:         "a toleration for the node's taints", // a taint often names the team that has the node
}

// advice words the story's advice anew. A piece with a change that has no words here is left out whole, since the rest is unproved.
func (v *view) advice() (list []Advice) {
	for _, proved := range v.story.Advice {
		a := Advice{Node: proved.Node, LastResort: proved.LastResort}
		var parts []string
		for i := range proved.Changes {
			if text := v.change(&proved.Changes[i]); text != "" {
				parts = append(parts, text+proved.Changes[i].Scope())
				a.Actions = append(a.Actions, proved.Changes[i].Action)
			}
		}
		if len(parts) == len(proved.Changes) {
			a.Text = advice.Sentence(parts, a.Node, "", a.LastResort)
			if proved.Gang != "" { // a pod's group is in its own namespace
				a.Text = advice.GangSentence(parts, proved.Gang, a.LastResort)
			}
			list = append(list, a)
		}
	}
	return list
}

// change copies the names of nodes, and the resources, keys, claims and workload that come from the pod's own spec.
func (v *view) change(c *advice.Change) string {
	switch c.Action {
	case advice.ReduceRequests:
		return advice.Describe("%s less %s", c.Resources)
	case advice.HonorTaints:
		return "nodeTaintsPolicy: Honor on its spread over " + c.TopologyKey
	case advice.RaiseMaxSkew:
		return fmt.Sprintf("maxSkew: %d on its spread over %s", c.MaxSkew, c.TopologyKey)
	case advice.DropSpread:
		return "its spread over " + c.TopologyKey + " dropped"
	case advice.DropNodeSelector:
		return strings.Join(c.Labels, ", ") + " dropped from its nodeSelector"
	case advice.RestoreNodes:
		if len(c.Nodes) > 1 {
			return fmt.Sprintf("%d nodes back in service", len(c.Nodes))
		}
		return c.Nodes[0] + " back in service"
	case advice.AddNode:
		return "one more node like " + c.Nodes[0]
	case advice.AddNodes:
		return fmt.Sprintf("%d more nodes like %s", c.Count, c.Nodes[0])
	case advice.LowerMinimum:
		return fmt.Sprintf("a minimum of %d", c.Count)
	case advice.GrowNode:
		return advice.Describe("%s more %s", c.Resources) + " on " + c.Nodes[0]
	case advice.RemovePods:
		return v.pods(c.Pods...).String() + " out of the way"
	case advice.BindClaim:
		return "the claim " + c.Claim + " bound to a volume within the node's reach"
	case advice.StopOldPod:
		return "a rollout of " + c.Workload + " that stops an old pod first (maxUnavailable: 1)"
	default:
		return plainChanges[c.Action]
	}
}

func (v *view) adviceSentences(list []Advice) (sentences []string) {
	if len(list) == 0 {
		return nil
	}
	if v.story.Evidence != v.story.Today {
		sentences = append(sentences, "The following was tried on the cluster as it was then.")
	}
	for _, a := range list {
		sentences = append(sentences, a.Text)
	}
	if v.facts.AdviceUnasked {
		sentences = append(sentences, "The extenders were not asked about that.")
	}
	return sentences
}
