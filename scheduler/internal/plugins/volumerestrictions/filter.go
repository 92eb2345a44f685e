package volumerestrictions

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

const (
	diskInUse framework.Code = iota + 1
	claimInUse
)

type filter struct {
	cluster *cluster.Cluster
	disks   disks
	inUse   []eventlog.Key // the pod's ReadWriteOncePod claims that are in use
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	if f.diskUser(node) != nil {
		return diskInUse
	}
	if user, _ := f.claimUser(node); user != nil {
		return claimInUse
	}
	return framework.Pass
}

func (f *filter) Sift(nodes cluster.Set) []int32 { return storage.Sift(f, nodes) }

// diskUser returns the first pod by name on a node that uses one of the pod's disks in a way that excludes it, or nil.
func (f *filter) diskUser(node *cluster.Node) (user *cluster.Pod) {
	if len(f.disks) == 0 {
		return nil
	}
	for _, pod := range node.Pods {
		if f.disks.conflictWith(pod) != nil {
			user = firstByName(user, pod)
		}
	}
	return user
}

// claimUser returns a pod that uses one of the pod's ReadWriteOncePod claims, or nil. It looks at the whole
// cluster, corrected for the pods that were added to or removed from this copy of a node.
func (f *filter) claimUser(node *cluster.Node) (user *cluster.Pod, claim eventlog.Key) {
	for _, claim = range f.inUse {
		for _, pod := range f.cluster.ClaimUsers(claim) {
			if !slices.Contains(node.Removed, pod) {
				user = firstByName(user, pod)
			}
		}
		for _, pod := range node.Added {
			if storage.Uses(pod, claim) {
				user = firstByName(user, pod)
			}
		}
		if user != nil {
			break
		}
	}
	return user, claim
}

func firstByName(first, pod *cluster.Pod) *cluster.Pod {
	if first == nil || pod.Compare(first.Key) < 0 {
		return pod
	}
	return first
}

func (*filter) Reasons(code framework.Code) []string {
	if code == diskInUse {
		return []string{"node(s) had no available disk"}
	}
	return []string{"node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"}
}

func (f *filter) Explain(node *cluster.Node, _ framework.Code) framework.Detail {
	if user := f.diskUser(node); user != nil {
		d := f.disks.conflictWith(user)
		return blockedBy(user, fmt.Sprintf("%s %s cannot be shared, and is used by %s", d.kind, d.name, user.Key))
	}
	user, claim := f.claimUser(node)
	if user == nil {
		return framework.Detail{}
	}
	text := fmt.Sprintf("claim %s is ReadWriteOncePod, and is used by %s", claim.Name, user.Key)
	if user.Node != nil {
		text += " on " + user.Node.Name
	}
	return blockedBy(user, text)
}

func blockedBy(user *cluster.Pod, text string) framework.Detail {
	cause := framework.Cause{Pods: []eventlog.Key{user.Key}}
	return framework.Detail{Text: text, Fix: "remove pod " + user.String(), Effort: 1, Cause: cause}
}
