package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// maxBoundedShapes keeps a capacity cheap for a gang whose every member has a selector of its own. Further shapes are taken to fit.
const maxBoundedShapes = 16

// domain is a set of nodes that may take a group, with what the search has made of it.
// A group without a topology has one, which is the whole cluster.
type domain struct {
	label, value string // empty for the whole cluster
	slots        []int32
	index        int // among the cluster's Domains

	capacity int   // no more members fit than this
	ceiling  int64 // the NodeResourcesFit score is no higher than this

	tried      bool
	feasible   bool
	fit        int         // how many members were placed
	placements []placement // if it is feasible
	fullness   int64       // the NodeResourcesFit score, if it is feasible
	miss       miss        // if it is not
}

func (d *domain) has(node *cluster.Node) bool {
	if node.Object == nil {
		return false
	}
	value, labelled := node.Object.Labels[d.label]
	return d.label == "" || labelled && value == d.value
}

// findDomains returns the candidates, sorted by value. If members have a node already, only their domain is one.
func (a *groupAttempt) findDomains() []*domain {
	label := a.Model.TopologyKey
	if label == "" {
		return []*domain{{slots: a.cluster.AllNodes().Slots}}
	}
	only, _ := a.domainOfPlaced()
	all := a.cluster.Domains(label)
	memory := make([]domain, len(all))
	domains := make([]*domain, 0, len(all))
	for i, found := range all {
		if only == nil || found.Value == *only {
			memory[i] = domain{label: label, value: found.Value, slots: found.Slots, index: i}
			domains = append(domains, &memory[i])
		}
	}
	return domains
}

// removal returns those of a node's pods that are supposed gone, most important first.
type removal func(*cluster.Node) []*cluster.Pod

func noPod(*cluster.Node) []*cluster.Pod { return nil }

// without returns a node without its removable pods. The result may be a copy, which is valid until the next call.
func (a *groupAttempt) without(node *cluster.Node, removable removal) *cluster.Node {
	pods := removable(node)
	if len(pods) == 0 {
		return node
	}
	a.nodeCopy.Reset(node)
	for _, pod := range slices.Backward(pods) {
		a.nodeCopy.Remove(pod)
	}
	return &a.nodeCopy.Node
}

// capacity returns a number of members above which a domain cannot hold, without a trial.
// It lets each shape have all the room, and so is exact only for like members that no other pod's labels affect.
func (a *groupAttempt) capacity(in *domain, removable removal) (total int) {
	for i, shape := range a.shapes {
		room := 0
		if i >= maxBoundedShapes {
			room = shape.members
		}
		for _, slot := range in.slots {
			if room >= shape.members {
				break
			}
			room += shape.copies(a.without(a.cluster.Nodes[slot], removable))
		}
		total += min(room, shape.members)
	}
	return total
}

// mostCapacity returns the capacity of the domain that has most.
func (a *groupAttempt) mostCapacity(removable removal) (most int) {
	for _, in := range a.domains {
		most = max(most, a.capacity(in, removable))
		if most == len(a.members) {
			break
		}
	}
	return most
}

// fullness is NodeResourcesFit's score of a domain. As in kube-scheduler it is always MostAllocated, over the
// domain's summed requests and sizes. requests is what the members would add, for each scored resource.
// No trial of the attempt may be open.
func (a *groupAttempt) fullness(in *domain, requests []int64) int64 {
	if a.uses == nil {
		for _, resource := range a.profile.scoredResources {
			a.uses = append(a.uses, a.cluster.DomainUses(in.label, corev1.ResourceName(resource.Name)))
		}
	}
	var sum, weights int64
	for i, resource := range a.profile.scoredResources {
		use := a.uses[i][in.index]
		if size := use.Allocatable; size > 0 {
			used := min(use.NonZero+requests[i], size)
			sum += resource.Weight * (used * framework.MaxScore / size)
			weights += resource.Weight
		}
	}
	return sum / max(weights, 1)
}

// scoredRequests sums what some members ask of each scored resource.
func (a *groupAttempt) scoredRequests(members []*member) []int64 {
	requests := make([]int64, len(a.profile.scoredResources))
	for i, resource := range a.profile.scoredResources {
		for _, m := range members {
			requests[i] = min(requests[i]+m.Usage.NonZero(corev1.ResourceName(resource.Name)), cluster.MaxSum)
		}
	}
	return requests
}

// podsCountScore is the score PodGroupPodsCount of a domain that takes so many members, where the best takes most.
func (a *groupAttempt) podsCountScore(members, most int) int64 {
	return int64(len(a.placed)+members) * framework.MaxScore / int64(len(a.placed)+most)
}

func (a *groupAttempt) total(members, most int, fullness int64) int64 {
	weights := &a.profile.groups
	return weights.PodsCountWeight*a.podsCountScore(members, most) + weights.FitWeight*fullness
}
