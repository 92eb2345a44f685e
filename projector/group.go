package projector

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Group is a group of pods. It lasts while its object exists or some pod names it, and the fold updates it in place.
type Group struct {
	Key eventlog.GroupKey
	// Object and Model are nil while the group's object does not exist.
	Object *Object
	Model  *podgroup.Model
	GroupState

	members map[string]*Pod // by name
}

// GroupState is what the complete runs have left of a group. It is stored, and ends with the group's object.
type GroupState struct {
	Last *Run // the last complete run, or nil

	// WaitingSince is when the group's minimum was first refused for want of room, or when its last hold ended.
	WaitingSince time.Time
	HoldUntil    time.Time // zero unless room is held for it
	Holds        int       // how often room has been held for it since it was last bound
	Admitted     bool      // a GroupAdmit has been logged
}

// Members yields the pods that name the group, finished or not, in no fixed order.
func (g *Group) Members() iter.Seq[*Pod] { return maps.Values(g.members) }

// MembersByName returns the same pods, sorted.
func (g *Group) MembersByName() []*Pod { return slices.SortedFunc(g.Members(), comparePods) }

// Holding reports whether room is held for the group.
func (g *Group) Holding() bool { return !g.HoldUntil.IsZero() }

// Group returns a group, or nil if it has neither an object nor a member.
func (s *State) Group(key eventlog.GroupKey) *Group { return s.groups[key] }

// HasGroups reports whether there is any group.
func (s *State) HasGroups() bool { return len(s.groups) > 0 }

// Groups returns every group, sorted by key.
func (s *State) Groups() []*Group {
	return slices.SortedFunc(maps.Values(s.groups), func(a, b *Group) int { return a.Key.Compare(b.Key) })
}

// WaitingGroups yields the groups that have a WaitingSince, in no fixed order.
func (s *State) WaitingGroups() iter.Seq[*Group] { return maps.Values(s.waitingGroups) }

func (s *State) ensureGroup(key eventlog.GroupKey) *Group {
	group := s.groups[key]
	if group == nil {
		group = &Group{Key: key, members: map[string]*Pod{}}
		saveKey(s, s.groups, key)
		s.groups[key] = group
	}
	return group
}

func (s *State) dropGroupIfUnused(group *Group) {
	if group.Object == nil && len(group.members) == 0 {
		s.setGroupState(group, GroupState{})
		saveKey(s, s.groups, group.Key)
		delete(s.groups, group.Key)
	}
}

func (s *State) setGroupState(group *Group, state GroupState) {
	save(s, &group.GroupState)
	group.GroupState = state
	saveKey(s, s.waitingGroups, group.Key)
	if state.WaitingSince.IsZero() {
		delete(s.waitingGroups, group.Key)
	} else {
		s.waitingGroups[group.Key] = group
	}
	s.markDirty(entryID{table: tableGroups, kind: group.Key.Kind, key: group.Key.Key})
}

// putGroup follows a new version of a group's object.
func (s *State) putGroup(object *Object) {
	group := s.ensureGroup(eventlog.GroupKey{Kind: object.Kind, Key: object.Key})
	save(s, group)
	group.Object = object
	group.Model = podgroup.Of(object.Value())
}

func (s *State) removeGroup(object *Object) {
	group := s.groups[eventlog.GroupKey{Kind: object.Kind, Key: object.Key}]
	s.endHold(group)
	s.setGroupState(group, GroupState{})
	save(s, group)
	group.Object = nil
	group.Model = nil
	s.dropGroupIfUnused(group)
}

// updateMembership follows a new version of a pod, whose label or annotation may name another group than before.
func (s *State) updateMembership(pod *Pod) {
	key := eventlog.GroupOf(pod.Value)
	if pod.Group != nil && pod.Group.Key != key {
		s.leaveGroup(pod)
	}
	if pod.Group == nil && !key.IsZero() {
		pod.Group = s.ensureGroup(key)
		saveKey(s, pod.Group.members, pod.Name)
		pod.Group.members[pod.Name] = pod
	}
}

func (s *State) leaveGroup(pod *Pod) {
	group := pod.Group
	saveKey(s, group.members, pod.Name)
	delete(group.members, pod.Name)
	s.editScheduling(pod)
	pod.Group = nil
	pod.Held = ""
	s.dropGroupIfUnused(group)
}

// editScheduling must be called before what has been decided about a pod is changed.
func (s *State) editScheduling(pod *Pod) {
	save(s, pod)
	s.touch(eventlog.KindPod, pod.Key)
	s.markDirty(entryID{table: tableScheduling, key: pod.Key})
}

// membersWhere returns some members, by name, so that Touched does not depend on the order of a map.
func (g *Group) membersWhere(test func(*Pod) bool) (pods []*Pod) {
	for _, pod := range g.members {
		if test(pod) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, comparePods)
	return pods
}

// endHold frees the room that is held for a group's members.
func (s *State) endHold(group *Group) {
	if !group.Holding() {
		return
	}
	for _, pod := range group.membersWhere(func(pod *Pod) bool { return pod.Held != "" }) {
		s.editScheduling(pod)
		pod.Held = ""
	}
}

// keepNodeOfMember is for a member whose binding failed. While any other member has a node, the gang is of no use
// without this one, so it keeps its own as a nomination. Once none has, the gang holds nothing and starts afresh.
func (s *State) keepNodeOfMember(failed *Pod, node string) {
	s.editScheduling(failed)
	failed.Nominated = node
	for _, pod := range failed.Group.members {
		if pod != failed && pod.Node() != "" {
			return
		}
	}
	for _, pod := range failed.Group.membersWhere(func(pod *Pod) bool { return pod.Nominated != "" }) {
		s.editScheduling(pod)
		pod.Nominated = ""
	}
}

func (g *GroupState) code(c *wire.Coder) {
	if c.Reading() {
		g.Last = &Run{GroupDecision: &eventlog.GroupDecision{}}
	}
	g.Last.code(c)
	wire.Time(c, &g.WaitingSince)
	wire.Time(c, &g.HoldUntil)
	wire.Int(c, &g.Holds)
	wire.Bool(c, &g.Admitted)
}

func (s *State) restoreGroup(c *wire.Coder) {
	var state GroupState
	state.code(c)
	if c.Err() != nil {
		return
	}
	group := s.groups[state.Last.Group]
	if group == nil {
		c.Fail(errors.Newf("the group %q is missing", state.Last.Group.String()))
		return
	}
	s.setGroupState(group, state)
}

// Reason returns the message of the last answer for a pending pod. A large gang's is renewed more often than its members'.
func (p *Pod) Reason() string {
	if p.Group != nil && p.Group.Last != nil && p.Group.Last.Reason != 0 && p.Group.Last.Seq > p.Last.Seq {
		return p.Group.Last.Message
	}
	return p.Last.Message
}
