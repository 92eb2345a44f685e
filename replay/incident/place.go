package incident

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/words"
)

// NodeState says whether a node takes pods.
type NodeState string

// The states. A node that is both down and cordoned is down.
const (
	NodeUsable   NodeState = "usable"
	NodeCordoned NodeState = "cordoned"
	NodeDown     NodeState = "down"
	NodeGone     NodeState = "gone"
)

func stateOf(node *corev1.Node) NodeState {
	switch {
	case node == nil:
		return NodeGone
	case isDown(node):
		return NodeDown
	case node.Spec.Unschedulable:
		return NodeCordoned
	default:
		return NodeUsable
	}
}

func isDown(node *corev1.Node) bool { return census.Unusable(node) == census.NotReady }

// repeatsState reports whether a taint only says that its node is down or cordoned.
func repeatsState(taint corev1.Taint) bool {
	return taint.Key == corev1.TaintNodeUnreachable || taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnschedulable
}

// Place is a node's zone and pool. Either may be unknown.
type Place struct {
	Zone string `json:"zone,omitempty"`
	Pool string `json:"pool,omitempty"`

	zoneLabel, poolLabel string
}

// poolLabel matches the label with which Karpenter, EKS, GKE, AKS, kOps and most others name a pool. Kubernetes has no standard one.
var poolLabel = regexp.MustCompile(`(?i)(pool|node[-_]?group|instance-?group)([-_]name)?$`)

func placeOf(node *corev1.Node) (p Place) {
	if node == nil {
		return p
	}
	for key := range node.Labels {
		// The cheap test comes first, because a zone outage asks about every node many times.
		likely := strings.Contains(key, "ool") || strings.Contains(key, "roup")
		if likely && (p.poolLabel == "" || key < p.poolLabel) && poolLabel.MatchString(key) {
			p.poolLabel = key
		}
	}
	p.poolLabel = cmp.Or(p.poolLabel, corev1.LabelInstanceTypeStable)
	p.Pool = node.Labels[p.poolLabel]
	p.zoneLabel = corev1.LabelTopologyZone
	if node.Labels[p.zoneLabel] == "" {
		p.zoneLabel = corev1.LabelFailureDomainBetaZone
	}
	p.Zone = node.Labels[p.zoneLabel]
	return p
}

// nodeSet is some nodes by name.
type nodeSet map[string]Place

func (nodes nodeSet) names() []string { return slices.Sorted(maps.Keys(nodes)) }

func (nodes nodeSet) zones() []Share { return nodes.shares(func(p Place) string { return p.Zone }) }

func (nodes nodeSet) pools() []Share { return nodes.shares(func(p Place) string { return p.Pool }) }

func (nodes nodeSet) shares(part func(Place) string) []Share {
	counts := map[string]int{}
	for _, place := range nodes {
		name := part(place)
		if name != "" {
			counts[name]++
		}
	}
	return sharesOf(counts)
}

// subject names one or two nodes, and counts more.
func (nodes nodeSet) subject() string {
	switch len(nodes) {
	case 1:
		return "node " + nodes.names()[0]
	case 2:
		return "nodes " + words.Series(nodes.names())
	default:
		return words.Plural(len(nodes), "node")
	}
}

// where is a phrase such as " in zone-b (the whole zone), pools general (40) and gpu (10)", or "". all is the cluster's nodes.
func (nodes nodeSet) where(all nodeSet) string {
	var parts []string
	zones := nodes.zones()
	if len(zones) > 0 {
		parts = append(parts, nodes.spread("zone", zones, all.zones()))
	}
	pools := nodes.pools()
	if len(pools) > 0 {
		parts = append(parts, nodes.spread("pool", pools, all.pools()))
	}
	if len(parts) == 0 {
		return ""
	}
	return " in " + strings.Join(parts, ", ")
}

func (nodes nodeSet) spread(noun string, shares, all []Share) string {
	label := noun + " "
	if strings.Contains(shares[0].Name, noun) {
		label = ""
	} else if len(shares) > 1 {
		label = noun + "s "
	}
	only := shares[0]
	switch {
	case only.Count < len(nodes):
		unlabelled := len(nodes)
		for _, share := range shares {
			unlabelled -= share.Count
		}
		if unlabelled > 0 {
			shares = append(shares, Share{Name: "none", Count: unlabelled})
		}
		return label + largest(shares)
	case len(nodes) > 1 && slices.Contains(all, only):
		return fmt.Sprintf("%s%s (the whole %s)", label, only.Name, noun)
	default:
		return label + only.Name
	}
}

// selector returns the zone that all the nodes share, or else their pool, or "".
func (nodes nodeSet) selector() string {
	zones := map[string]bool{}
	pools := map[string]bool{}
	for _, place := range nodes {
		zones[place.zoneLabel+"="+place.Zone] = true
		pools[place.poolLabel+"="+place.Pool] = true
	}
	for _, terms := range []map[string]bool{zones, pools} {
		for term := range terms {
			if len(terms) == 1 && !strings.HasSuffix(term, "=") {
				return term
			}
		}
	}
	return ""
}
