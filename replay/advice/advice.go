package advice

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/lists"
)

// Advice is some changes that together place a pod. They have been tried through the core.
type Advice struct {
	Text       string   `json:"text"`
	Node       string   `json:"node"`                 // where the pod then goes
	Gang       string   `json:"gang,omitempty"`       // the pod's, all of whose minimum is then placed
	LastResort bool     `json:"lastResort,omitempty"` // a change drops an isolation rule
	Changes    []Change `json:"changes"`
}

// Change is one thing to do. Its Action says which of the other fields it has.
type Change struct {
	Action Action `json:"action"`
	Text   string `json:"text"` // what follows "with"

	Nodes       []string            `json:"nodes,omitempty"`
	Pods        []eventlog.Key      `json:"pods,omitempty"`
	Resources   corev1.ResourceList `json:"resources,omitempty"`
	TopologyKey string              `json:"topologyKey,omitempty"`
	MaxSkew     int32               `json:"maxSkew,omitempty"`
	Taints      []corev1.Taint      `json:"taints,omitempty"`
	Labels      []string            `json:"labels,omitempty"`
	Claim       string              `json:"claim,omitempty"`
	Workload    string              `json:"workload,omitempty"` // as Kind/name
	Count       int                 `json:"count,omitempty"`
	Members     int                 `json:"members,omitempty"` // how many of a gang's pods a change to the pod applies to

	harm harm
}

// Action is a kind of change.
type Action string

// The changes to the pod.
const (
	ReduceRequests   Action = "reduceRequests"   // by Resources
	HonorTaints      Action = "honorTaints"      // in the spread over TopologyKey
	RaiseMaxSkew     Action = "raiseMaxSkew"     // to MaxSkew, in the spread over TopologyKey
	DropHostPorts    Action = "dropHostPorts"    // all of them
	DropSpread       Action = "dropSpread"       // over TopologyKey
	DropNodeSelector Action = "dropNodeSelector" // its entries for Labels
	DropNodeAffinity Action = "dropNodeAffinity" // the required terms, as for the next two
	DropPodAffinity  Action = "dropPodAffinity"
	DropAntiAffinity Action = "dropAntiAffinity"
	Tolerate         Action = "tolerate" // Taints
)

// The changes to the cluster, and to a rollout.
const (
	RestoreNodes Action = "restoreNodes" // Nodes become ready and uncordoned, and lose their lifecycle taints
	AddNode      Action = "addNode"      // NewNode, a copy of the one in Nodes, with its DaemonSets' pods and its devices
	GrowNode     Action = "growNode"     // the one in Nodes, by Resources
	RemovePods   Action = "removePods"   // Pods leave their nodes
	BindClaim    Action = "bindClaim"    // Claim exists, and is bound to a volume that any node can reach
	StopOldPod   Action = "stopOldPod"   // Workload gets maxUnavailable: 1, so an old pod, such as the one in Pods, leaves first
)

// The changes that only a gang gets.
const (
	AddNodes     Action = "addNodes"     // Count nodes, each as for AddNode
	LowerMinimum Action = "lowerMinimum" // to Count
)

// NewNode is the name of the node that AddNode adds. No real node can have it.
const NewNode = "(new node)"

// harm is what a change costs those who follow it.
type harm uint8

const (
	mild       harm = iota
	disruptive      // it stops other pods, or takes much from this one
	lastResort      // it drops an isolation rule
)

func harmOf(changes []Change) (worst harm) {
	for i := range changes {
		worst = max(worst, changes[i].harm)
	}
	return worst
}

func (c *Change) editsPod() bool { return podEdits[c.Action] != nil }

// newAdvice words changes after which the pod goes to node. asked is the node that the question was about, if any.
func newAdvice(changes []Change, node, asked string) Advice {
	parts := lists.Map(changes, func(c Change) string { return c.Text })
	a := Advice{Node: node, Changes: changes, LastResort: harmOf(changes) == lastResort}
	a.Text = Sentence(parts, node, asked, a.LastResort)
	return a
}

// Sentence joins the texts of some changes into a piece of advice. The pod then goes to node, and asked may be empty.
func Sentence(parts []string, node, asked string, isLastResort bool) string {
	result := "it goes to " + node
	switch {
	case node == NewNode:
		result = "it goes to the new node"
	case asked != "" && asked != node:
		result = fmt.Sprintf("it fits on %s, though it goes to %s", asked, node)
	}
	return fmt.Sprintf("%s %s %s.", leadOf(isLastResort), strings.Join(parts, " and "), result)
}

func leadOf(isLastResort bool) string {
	if isLastResort {
		return "As a last resort, since it drops an isolation rule: with"
	}
	return "With"
}
