package tenant

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/replay/advice"
	"github.com/berth-scheduler/berth/replay/explain"
)

// Explanation is what a tenant is told about a pod. Its metadata has the pod's name, namespace, UID and time of creation.
type Explanation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Answer   []string     `json:"answer"`
	Fate     explain.Fate `json:"fate"`
	Node     string       `json:"node,omitempty"`
	Priority int32        `json:"priority"`
	Requests string       `json:"requests"`
	// Sequence and Time are those of the pod's last attempt, if the log has one.
	Sequence uint64    `json:"sequence,omitempty"`
	Time     time.Time `json:"time,omitzero"`

	PreemptedBy *Pods    `json:"preemptedBy,omitempty"`
	Victims     *Pods    `json:"victims,omitempty"`
	Reasons     []Reason `json:"reasons,omitempty"` // why nodes were rejected in the last attempt
	Advice      []Advice `json:"advice,omitempty"`

	// Nodes are the best and the nearest misses, and the one that was asked about. MoreNodes counts the rest.
	Nodes     []Node `json:"nodes,omitempty"`
	MoreNodes int    `json:"moreNodes,omitempty"`
	// Life has the first step and the latest. MoreSteps counts those between.
	Life      []Step  `json:"life"`
	MoreSteps int     `json:"moreSteps,omitempty"`
	Others    []Other `json:"others,omitempty"` // the other pods that had this name, the latest first
	// AsOf is the time of the log's last event.
	AsOf time.Time `json:"asOf"`
}

// Pods are some pods, of which only those in the tenant's namespace are named.
type Pods struct {
	Names             []string `json:"names,omitempty"`
	InOtherNamespaces int      `json:"inOtherNamespaces,omitempty"`
}

// Reason is why some nodes were rejected.
type Reason struct {
	Reason string `json:"reason"`
	Nodes  int    `json:"nodes"`
}

// Advice is some changes that were tried, and that together place the pod.
type Advice struct {
	Text       string          `json:"text"`
	Node       string          `json:"node"`
	Actions    []advice.Action `json:"actions"`
	LastResort bool            `json:"lastResort,omitempty"`
}

// Node is what the plugins made of one node.
type Node struct {
	Name     string           `json:"name"`
	Feasible bool             `json:"feasible"`
	Reasons  []string         `json:"reasons,omitempty"`
	Scores   map[string]int64 `json:"scores,omitempty"` // of the built-in plugins, weighted
	Total    int64            `json:"total"`
}

// Step is one moment of the pod's life.
type Step struct {
	Sequence uint64    `json:"sequence"`
	Time     time.Time `json:"time"`
	What     string    `json:"what"`
	Text     string    `json:"text,omitempty"`
}

// Other is another pod of the same name. Its UID can be asked about.
type Other struct {
	UID  types.UID    `json:"uid"`
	Fate explain.Fate `json:"fate"`
	Node string       `json:"node,omitempty"`
	Time time.Time    `json:"time"`
}
