package scheduler

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// group is a group's members, sorted by what they are doing. It is valid until the state changes.
// It is taken from the state, because the cluster has no finished pods.
type group struct {
	*projector.Group
	profile  *profile
	priority int32 // the highest among the pending members

	// These are the pending members that are this scheduler's to place, by name.
	ready []*cluster.Pod
	gated []gatedMember
	// placed have a node, or room reserved on one. Members that are terminating are in no list.
	placed    []*cluster.Pod
	foreign   []*cluster.Pod // pending, and another scheduler's
	succeeded int

	quota quota
	// admissible says that it is a Volcano group which waits for this scheduler to admit it.
	admissible bool
}

type gatedMember struct {
	pod  *cluster.Pod
	gate framework.Waker // nil if only a change to the pod can open it
}

// quota is how many more members must be placed before a group has its minimum.
type quota struct {
	pods   int
	byRole map[string]int // has only the roles that are short
}

func (q *quota) count(pod *corev1.Pod) {
	q.pods = max(q.pods-1, 0)
	if len(q.byRole) == 0 {
		return
	}
	role := podgroup.RoleOf(pod)
	q.byRole[role]--
	if q.byRole[role] <= 0 {
		delete(q.byRole, role)
	}
}

// least returns the fewest members that can meet the quota.
func (q *quota) least() int {
	inRoles := 0
	for _, pods := range q.byRole {
		inRoles += pods
	}
	return max(q.pods, inRoles)
}

// group returns nil if there is no such group, or if the rules know none.
func (c *Core) group(key eventlog.GroupKey) *group {
	stored := c.state.Group(key)
	if stored == nil || !c.behaviours.SchedulesGroups {
		return nil
	}
	c.layout()
	g := &group{Group: stored, profile: c.profiles[0], priority: math.MinInt32, quota: newQuota(stored.Model)}
	members := stored.MembersByName()
	for _, member := range members {
		c.addMember(g, member)
	}
	admitter := c.admitter(stored)
	g.admissible = admitter != nil
	if g.admissible && g.pending() == 0 {
		g.profile = admitter
	}
	if g.pending() == 0 {
		g.priority = c.priorityOfClass(stored.Model)
	}
	return g
}

// admitter returns the profile that a Volcano group waits to be admitted by, or nil if it waits for none of this scheduler's.
func (c *Core) admitter(g *projector.Group) *profile {
	if g.Model == nil || !g.Model.AwaitsAdmission || g.Admitted {
		return nil
	}
	i := slices.IndexFunc(c.profiles, func(p *profile) bool { return p.name == podgroup.VolcanoScheduler })
	if i < 0 {
		return nil
	}
	return c.profiles[i]
}

func newQuota(model *podgroup.Model) quota {
	if model == nil {
		return quota{}
	}
	q := quota{pods: model.Minimum, byRole: map[string]int{}}
	for role, minimum := range model.RoleMinimums {
		if minimum > 0 {
			q.byRole[role] = int(minimum)
		}
	}
	return q
}

func (c *Core) addMember(g *group, stored *projector.Pod) {
	pod := c.cluster.Pod(stored.Key)
	switch {
	case stored.Terminating(), stored.Placement != nil && stored.Placement.Withdrawn:
	case stored.Value.Status.Phase == corev1.PodSucceeded:
		g.succeeded++
		g.quota.count(stored.Value)
	case pod == nil: // it has failed
	case pod.Node != nil:
		g.placed = append(g.placed, pod)
		g.quota.count(pod.Value)
	case !c.serves(pod):
		g.foreign = append(g.foreign, pod)
	default:
		g.profile = c.profileOf(pod)
		g.priority = max(g.priority, pod.Priority)
		reason, gate := c.gate(pod)
		if reason == "" {
			g.ready = append(g.ready, pod)
		} else {
			g.gated = append(g.gated, gatedMember{pod: pod, gate: gate})
		}
	}
}

func (c *Core) priorityOfClass(model *podgroup.Model) int32 {
	if model == nil {
		return 0
	}
	class := projector.Find[*schedulingv1.PriorityClass](c.state, eventlog.KindPriorityClass, "", model.PriorityClassName)
	if class == nil {
		return 0
	}
	return class.Value
}

func (g *group) pending() int { return len(g.ready) + len(g.gated) }

// notReady returns the pending members that are gated or another scheduler's.
func (g *group) notReady() []*cluster.Pod {
	pods := slices.Clone(g.foreign)
	for _, m := range g.gated {
		pods = append(pods, m.pod)
	}
	return pods
}

// counted returns the number of members that count towards the minimum already.
func (g *group) counted() int { return len(g.placed) + g.succeeded }

// isPartlyPlaced reports whether some members have a node, and too few.
func (g *group) isPartlyPlaced() bool { return len(g.placed) > 0 && g.quota.least() > 0 }

// lostABinding reports whether a partly placed gang has a member whose binding failed, and which has had no answer since.
func (c *Core) lostABinding(g *group) bool {
	return g.isPartlyPlaced() && slices.ContainsFunc(g.ready, func(pod *cluster.Pod) bool {
		stored := c.state.Pod(pod.Key)
		return stored.Nominated != "" && stored.Last.Seq == 0
	})
}

// GroupGoesBeforeAll reports whether a gang may be tried before more important pods. One that lost a binding may, once:
// they would not have had its room if the binding had landed, and its other members are of no use meanwhile.
func (c *Core) GroupGoesBeforeAll(key eventlog.GroupKey) bool {
	g := c.group(key)
	return g != nil && c.lostABinding(g)
}

// GroupOf returns the group with which a pod is placed, or the zero key for a lone pod.
func (c *Core) GroupOf(key eventlog.Key) eventlog.GroupKey {
	pod := c.state.Pod(key)
	if pod == nil || pod.Group == nil || !c.behaviours.SchedulesGroups {
		return eventlog.GroupKey{}
	}
	return pod.Group.Key
}

// GroupStatus counts a group's members. Those that are terminating or have failed are left out.
type GroupStatus struct {
	Minimum   int `json:"minimum"` // 0 if the group's object is missing
	Bound     int `json:"bound"`
	Reserved  int `json:"reserved"` // they have a node, and are not seen bound yet
	Succeeded int `json:"succeeded"`
	Ready     int `json:"ready"`
	Gated     int `json:"gated"`
	// Foreign are pending, and another scheduler's.
	Foreign int `json:"foreign,omitempty"`
	// Lacking is how many more must get a node before the group has its minimum, in every role.
	Lacking int `json:"lacking"`
}

// GroupStatus returns the zero value if there is no such group. It takes a pass over the members.
func (c *Core) GroupStatus(key eventlog.GroupKey) GroupStatus {
	g := c.group(key)
	if g == nil {
		return GroupStatus{}
	}
	status := GroupStatus{Succeeded: g.succeeded, Ready: len(g.ready), Gated: len(g.gated), Foreign: len(g.foreign), Lacking: g.quota.least()}
	if g.Model != nil {
		status.Minimum = g.Model.Minimum
	}
	for _, pod := range g.placed {
		if pod.Reserved == 0 {
			status.Bound++
		} else {
			status.Reserved++
		}
	}
	return status
}

// GroupIsDue reports whether the queue must offer a group before any less important pod. It need not while the group is
// short of members, or may be waiting for something that the log does not show. Verification uses it as it does Readiness.
func (c *Core) GroupIsDue(key eventlog.GroupKey) bool {
	g := c.group(key)
	if g == nil || len(g.ready) == 0 || g.isIncomplete() || c.isEvicting(g) || len(c.options.Registry.added) > 0 {
		return false
	}
	mayAsk := func(pod *cluster.Pod) bool {
		return c.cluster.MayNeedDevices(pod) || len(c.config.Extenders) > 0 && c.prepare(pod).usesExtenders()
	}
	return !slices.ContainsFunc(g.ready, mayAsk)
}

// isEvicting reports whether a preemption for one of the members has no outcome yet.
func (c *Core) isEvicting(g *group) bool {
	return slices.ContainsFunc(g.ready, func(pod *cluster.Pod) bool {
		open := c.state.Open(c.state.Pod(pod.Key).Last.Seq)
		return open != nil && open.Action == eventlog.ActionPreempt && open.Result == 0
	})
}
