package dynamicresources

import (
	"fmt"
	"math/bits"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// extendedChecks is the part of a filter that is about the pod's extended resources.
type extendedChecks struct {
	// leftover is a claim that an earlier binding made for them. It may be for another node, so it is never used again.
	leftover *projector.Object
	unserved []cluster.Amount // the other extended resources, which a node must list
	closed   resourceSet      // the resources whose class has not opted in to Berth
	// byPluginsAlone says that no node could get one of the resources from a class, and that the pod has no claim to allocate.
	byPluginsAlone bool
}

func (f *filter) newExtendedChecks() *extendedChecks {
	checks := &extendedChecks{byPluginsAlone: len(f.demand.claims) == 0}
	if f.cluster.State.Mode() != eventlog.ModeShadow {
		checks.leftover = f.inventory.extendedClaimOf(f.cluster.State, f.pod.UID)
	}
	for _, amount := range f.pod.Shape.Usage.Request {
		extended := config.IsExtendedResource(amount.Name) || strings.HasPrefix(string(amount.Name), resourcev1.ResourceDeviceClassPrefix)
		if extended && f.cluster.ServingClass(amount.Name) == nil {
			checks.unserved = append(checks.unserved, amount)
		}
	}
	for i := range f.demand.extended {
		resource := &f.demand.extended[i]
		if !mayAllocateFrom(f.cluster, resource.class) {
			checks.closed |= 1 << i
		} else if supplyOf(f.cluster, resource.name).byClass {
			checks.byPluginsAlone = false
		}
	}
	return checks
}

// observedExtendedClaim returns the claim that the scheduler which a shadow watches has allocated
// for the pod's extended resources, or the zero value. It is no leftover: the pod is about to be bound with it.
func observedExtendedClaim(in framework.Input) claim {
	if !in.Cluster.Behaviours.DRAExtendedResource || in.Cluster.State.Mode() != eventlog.ModeShadow {
		return claim{}
	}
	object := inventoryOf(in.Cluster).extendedClaimOf(in.Cluster.State, in.Pod.UID)
	value := projector.As[*resourcev1.ResourceClaim](object)
	if value == nil || value.Status.Allocation == nil {
		return claim{}
	}
	return claim{Object: object, value: value}
}

// checkExtended judges a node as far as it can without the allocator. settled says that there is nothing to ask it.
func (f *filter) checkExtended(node *cluster.Node) (code framework.Code, settled bool) {
	checks := f.extended
	lacked := f.demand.extended.lackedBy(node)
	switch {
	case checks.leftover != nil:
		return codeLeftover, true
	case checks.unlisted(node) != "":
		return codeUnlisted, true
	case lacked != 0 && len(f.inventory.devicesOf(node).ids) == 0:
		return codeNoDevices, true
	case lacked&checks.closed != 0:
		return codeNotOptedIn, true
	case lacked == 0 && len(f.demand.claims) == 0:
		// The core asks only while no node passes. So this one must wait until the nodes that may score better have a reply.
		return framework.Pass, f.answer != nil || checks.byPluginsAlone
	default:
		return framework.Pass, false
	}
}

// unlisted returns a resource that neither a class serves nor the node lists, or "".
func (c *extendedChecks) unlisted(node *cluster.Node) string {
	for _, amount := range c.unserved {
		if _, listed := node.Object.Status.Allocatable[amount.Name]; !listed {
			return string(amount.Name)
		}
	}
	return ""
}

func (f *filter) explainExtended(node *cluster.Node, code framework.Code) framework.Detail {
	switch code {
	case codeLeftover:
		claim := f.extended.leftover.String()
		return framework.Detail{Text: "an earlier binding left the claim " + claim + " behind", Fix: "delete claim " + claim, Effort: 1}
	case codeUnlisted:
		name := f.extended.unlisted(node)
		return framework.Detail{Text: "the node does not list " + name + ", and no device class serves it", Fix: "give the node " + name, Effort: 1}
	default:
		closed := f.demand.extended.lackedBy(node) & f.extended.closed
		resource := &f.demand.extended[bits.TrailingZeros32(uint32(closed))]
		return framework.Detail{
			Text:   fmt.Sprintf("%s would come from device class %s, which has not opted in to Berth", resource.name, resource.class.Name),
			Fix:    fmt.Sprintf("label class %s %s=true", resource.class.Name, optInLabel),
			Effort: 1,
		}
	}
}
