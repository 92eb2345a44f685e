package journal

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Author returns the field manager that made these Changes, or "" if the record does not prove it.
//
// The API server notes no manager for a deletion, a binding or an eviction, and a client that only removes
// fields owns none afterwards. The manager that an older log has for such a change made some earlier one.
func Author(manager string, changes []string) string {
	unmanaged := func(change string) bool {
		return change == "terminating" || change == "disrupted: EvictionByEvictionAPI" || strings.HasPrefix(change, "on ")
	}
	sets := func(change string) bool {
		return !strings.HasSuffix(change, " removed") && change != "uncordoned" && change != "deallocated"
	}
	if slices.ContainsFunc(changes, unmanaged) || len(changes) > 0 && !slices.ContainsFunc(changes, sets) {
		return ""
	}
	return manager
}

// Manager returns an event's field manager, for Author, or "" if it may be stale. The state is that before the event.
//
// Under rules revision 1 the recorder logged an object's last manager, whether or not that one had made the change.
// Later ones log a manager only with proof.
func Manager(state *projector.State, o *eventlog.Observed) string {
	epoch, _ := state.Epoch()
	if epoch == nil || epoch.Rules > 1 {
		return o.Manager
	}
	if !state.Synced() {
		return ""
	}
	old := state.Get(o.Kind, o.Key)
	if old == nil {
		return o.Manager
	}
	return ManagerOfChange(epoch.Rules, old.Manager, o)
}

// ManagerOfChange is Manager for a reader that keeps no state, but knows the rules revision and the manager of the
// version before. The writer must have caught up with the cluster.
func ManagerOfChange(revision uint32, before string, o *eventlog.Observed) string {
	scalable := o.Kind == eventlog.KindReplicaSet || o.Kind == eventlog.KindStatefulSet || o.Kind == eventlog.KindReplicationController
	if revision <= 1 && (before == o.Manager || scalable) {
		return ""
	}
	return o.Manager
}
