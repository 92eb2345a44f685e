package dynamicresources

import (
	"fmt"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

func (f *filter) Explain(node *cluster.Node, code framework.Code) framework.Detail {
	switch code {
	case framework.Unanswered:
		return framework.Detail{Text: "the allocator was not asked about this node, or its devices have changed since", Effort: 1}
	case framework.Abort:
		return framework.Detail{Text: f.errorOf(f.reply(node)), Effort: 1}
	case codeTimeout:
		return framework.Detail{Text: "the search for devices outlasted filterTimeout", Fix: "simplify the claims, or raise filterTimeout", Effort: 1}
	case codeInvalidPool:
		return framework.Detail{Text: f.invalidPool(node), Fix: "mend the driver's ResourceSlices", Effort: 1}
	case codeLeftover, codeUnlisted, codeNotOptedIn:
		return f.explainExtended(node, code)
	}
	if code <= codeUnavailable {
		return f.explainUnavailable(f.allocated[codeUnavailable-code])
	}
	return f.explainShortage(f.inputsOf(node))
}

// invalidPool says what is wrong with the first of a node's pools that the allocator passes over.
func (f *filter) invalidPool(node *cluster.Node) string {
	if !f.cluster.Behaviours.ExplainsDeviceFaults {
		return "a pool on this node lists a device name twice"
	}
	for _, s := range f.inventory.devicesOf(node).reached {
		if fault := s.pool.fault(); fault != "" {
			return fmt.Sprintf("pool %s/%s %s", s.Spec.Driver, s.Spec.Pool.Name, fault)
		}
	}
	return "a pool on this node is invalid"
}

func (f *filter) explainUnavailable(c allocatedClaim) framework.Detail {
	if c.failure != "" {
		return framework.Detail{Text: f.describe(c.Key) + ": " + c.failure, Fix: "deallocate claim " + c.String(), Effort: 1}
	}
	where := "other nodes"
	if node := OnlyNode(c.value.Status.Allocation.NodeSelector); node != "" {
		where = "node " + node
	}
	text := fmt.Sprintf("%s has its devices on %s", f.describe(c.Key), where)
	return framework.Detail{Text: text, Fix: "deallocate claim " + c.String(), Effort: 1}
}

// explainShortage names the first request that cannot be met even alone.
func (f *filter) explainShortage(inputs nodeResult) framework.Detail {
	node := inputs.nodeDevices
	var constraints []string
	for i, c := range f.demand.claimsFor(inputs.lacked) {
		name := "claim " + eventlog.KeyOf(c).String()
		for _, request := range c.Spec.Devices.Requests {
			detail, short := f.explainRequest(request, node)
			if !short {
				continue
			}
			if i == len(f.demand.claims) {
				name = f.demand.extended.resourceOf(request.Name)
			}
			detail.Text = name + ": " + detail.Text
			return detail
		}
		for _, constraint := range c.Spec.Devices.Constraints {
			if constraint.MatchAttribute != nil {
				constraints = append(constraints, fmt.Sprintf("%s wants one value of %s", name, *constraint.MatchAttribute))
			}
			if constraint.DistinctAttribute != nil {
				constraints = append(constraints, fmt.Sprintf("%s wants distinct values of %s", name, *constraint.DistinctAttribute))
			}
		}
	}
	detail := framework.Detail{Text: "each request finds enough free devices, but not all together", Fix: "free more devices", Effort: 1}
	if node.divisible {
		detail.Text += ", as they share counters or capacity"
	}
	if len(constraints) > 0 {
		detail.Text = "each request finds enough free devices, but " + strings.Join(constraints, ", and ")
		detail.Fix = "free more devices, or drop the constraint"
	}
	if taken := f.taken(node); len(taken) > 0 {
		detail.Text += "; " + f.listHolders(taken)
	}
	return detail
}

// explainRequest reports whether every alternative of a request falls short, with the fix for the nearest.
func (f *filter) explainRequest(request resourcev1.DeviceRequest, node *nodeDevices) (nearest framework.Detail, short bool) {
	var texts []string
	for i, option := range optionsOf(request) {
		detail, short := f.explainOption(option, node)
		if !short {
			return framework.Detail{}, false
		}
		texts = append(texts, detail.Text)
		if i == 0 || detail.Effort < nearest.Effort {
			nearest = detail
		}
	}
	nearest.Text = strings.Join(texts, "; ")
	return nearest, len(texts) > 0
}

// explainOption reports whether a node has too few free devices for one alternative of a request.
func (f *filter) explainOption(option option, node *nodeDevices) (detail framework.Detail, short bool) {
	count := f.countDevices(option, node)
	want := int(option.Count)
	amount := fmt.Sprint(want)
	if option.AllocationMode == resourcev1.DeviceAllocationModeAll {
		want = max(count.matching, 1)
		amount = "all"
	}
	free := count.matching - len(count.taken) - count.exhausted
	if free >= want {
		return framework.Detail{}, false
	}
	has := fmt.Sprintf("%d of %d matching free", free, count.matching)
	if count.matching == 0 {
		has = "no device matches"
	}
	notes := slices.Concat(count.shortages, count.notes())
	if len(count.taken) > 0 {
		notes = append([]string{f.listHolders(count.taken)}, notes...)
	}
	detail.Text = fmt.Sprintf("request %s wants %s of class %s, %s", option.Name, amount, option.DeviceClassName, has)
	if len(notes) > 0 {
		detail.Text += " (" + strings.Join(notes, "; ") + ")"
	}
	if count.matching < want {
		detail.Fix = fmt.Sprintf("add %s for request %s", devices(want-count.matching), option.Name)
		detail.Effort = 1
	} else {
		detail.Fix = fmt.Sprintf("free %s of class %s", devices(want-free), option.DeviceClassName)
		detail.Effort = float64(want-free) / float64(want+1)
	}
	return detail, true
}

func devices(n int) string {
	if n == 1 {
		return "1 device"
	}
	return fmt.Sprintf("%d devices", n)
}

// describe names a claim and the pods that use it.
func (f *filter) describe(claim eventlog.Key) string {
	text := "claim " + claim.String()
	pods := UsersOf(f.cluster.State, claim)
	switch len(pods) {
	case 0:
		return text
	case 1:
		return fmt.Sprintf("%s of pod %s", text, pods[0])
	default:
		return fmt.Sprintf("%s of pod %s and %d more", text, pods[0], len(pods)-1)
	}
}
