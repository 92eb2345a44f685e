package live

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// neededKinds has Volcano's groups if Berth must admit them. No pod would show that their CRD has come, since none is made before that.
func neededKinds(c *config.Config) []eventlog.Kind {
	if c.Profile(podgroup.VolcanoScheduler) == nil {
		return nil
	}
	return []eventlog.Kind{eventlog.KindVolcanoPodGroup}
}

// groupPatcher warns once for each kind if Berth may not write a group's status. No Outcome would show that.
func (r *replica) groupPatcher() binder.GroupPatcher {
	send := binder.NewGroupPatcher(r.clients.main)
	if send == nil {
		return nil
	}
	var warned sync.Map
	return func(ctx context.Context, group eventlog.GroupKey, patch []byte) error {
		err := send(ctx, group, patch)
		if !apierrors.IsForbidden(err) {
			return err
		}
		_, known := warned.LoadOrStore(group.Kind, true)
		if !known {
			resource := "podgroups/status"
			if group.Kind == eventlog.KindVolcanoPodGroup {
				resource = "podgroups"
			}
			hint := fmt.Sprintf("Grant patch on %s of %s in a ClusterRole.", resource, group.Kind.Resource().Group)
			r.logger.Warn("cannot write the status of a PodGroup", "group", group.String(), "err", err.Error(), "hint", hint)
		}
		return err
	}
}
