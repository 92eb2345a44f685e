package defaultpreemption

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// wholeGroup returns the pods that are evicted together with this one, itself included, most important
// first. It returns nil unless the pod's group has the disruption mode all.
func (d *DryRun) wholeGroup(pod *cluster.Pod) []*cluster.Pod {
	group := pod.Group
	if d.OnlyWaits || group == nil || group.Model == nil || !group.Model.DisruptsAll || pod.Terminating {
		return nil
	}
	members, known := d.groups[group]
	if known {
		return members
	}
	for stored := range group.Members() {
		member := d.cluster.Pod(stored.Key)
		if member != nil && member.Node != nil && !member.Terminating && member.Priority < d.priority {
			members = append(members, member)
		}
	}
	slices.SortFunc(members, cluster.CompareImportance)
	if d.groups == nil {
		d.groups = map[*projector.Group][]*cluster.Pod{}
	}
	d.groups[group] = members
	return members
}

// membersFirst orders pods for their reprieve. Within a priority, a larger
// group that goes whole comes first, then a member of any other group, and then a lone pod.
func (d *DryRun) membersFirst(pods []*cluster.Pod) []*cluster.Pod {
	if !slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return pod.Group != nil }) {
		return pods
	}
	size := func(pod *cluster.Pod) int {
		if pod.Group == nil {
			return 0
		}
		return max(1, len(d.wholeGroup(pod)))
	}
	sorted := slices.Clone(pods)
	slices.SortStableFunc(sorted, func(a, b *cluster.Pod) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(size(b), size(a)))
	})
	return sorted
}

// reprieveGroup puts back all of a group's pods on the node, or none. It is called for each of them, and decides at the first.
func (d *DryRun) reprieveGroup(group *projector.Group, onNode []*cluster.Pod, fits func(*cluster.Node) bool) bool {
	if reprieved, decided := d.reprieved[group]; decided {
		return reprieved
	}
	members := slices.DeleteFunc(slices.Clone(onNode), func(pod *cluster.Pod) bool { return pod.Group != group || pod.Terminating })
	for _, pod := range members {
		d.copy.Add(pod)
	}
	reprieved := fits(&d.copy.Node)
	if !reprieved {
		for _, pod := range members {
			d.copy.Remove(pod)
		}
		d.victims = append(d.victims, members...)
	}
	if d.reprieved == nil {
		d.reprieved = map[*projector.Group]bool{}
	}
	d.reprieved[group] = reprieved
	return reprieved
}

// AddWholeGroups adds to a candidate's victims the other pods of their groups, where those go whole, and sorts them.
func (d *DryRun) AddWholeGroups(candidate *Candidate) {
	var seen []*projector.Group
	onNode := candidate.Victims
	for _, victim := range onNode {
		members := d.wholeGroup(victim)
		if members == nil || slices.Contains(seen, victim.Group) {
			continue
		}
		seen = append(seen, victim.Group)
		for _, member := range members {
			listed := slices.ContainsFunc(onNode, func(pod *cluster.Pod) bool { return pod.Key == member.Key })
			if !listed {
				candidate.Victims = append(candidate.Victims, member)
				candidate.breaks(d.budgets.charge(member))
			}
		}
	}
	slices.SortFunc(candidate.Victims, cluster.CompareImportance)
}
