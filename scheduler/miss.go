package scheduler

import (
	"cmp"
	"strings"

	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/match"
)

// CompareMisses orders rejected nodes, the nearest miss first. The nodes that the pod is meant for come before all
// others, however full they are, because the rule that is easiest to drop is seldom the one to blame.
func CompareMisses(a, b *NodeReport) int {
	return cmp.Or(cmp.Compare(a.distance(), b.distance()), cmp.Compare(a.effort(), b.effort()))
}

// Meant reports whether the node passes the pod's selector, required affinity and tolerations. It may be out of service.
func (r *NodeReport) Meant() bool { return r.distance()&^framework.OutOfService == 0 }

// Objections joins the details of all the Failures.
func (r *NodeReport) Objections() string {
	details := make([]string, len(r.Failures))
	for i := range r.Failures {
		details[i] = r.Failures[i].Detail
	}
	return strings.Join(details, "; ")
}

// OutOfService reports whether the failure is that the node is down, cordoned, or on its way in or out.
func (f *Failure) OutOfService() bool { return f.Cause.Distance&framework.OutOfService != 0 }

// IsLifecycleTaint reports whether a taint's key says that the node is out of service, rather than whom it is for.
func IsLifecycleTaint(key string) bool { return match.IsLifecycleTaint(key) }

func (r *NodeReport) distance() (all framework.Distance) {
	for i := range r.Failures {
		all |= r.Failures[i].Cause.Distance
	}
	return all
}

// effort estimates how much would have to change for the pod to fit on the node.
func (r *NodeReport) effort() (sum float64) {
	for i := range r.Failures {
		sum += r.Failures[i].Effort
	}
	return sum
}
