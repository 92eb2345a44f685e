package nodevolumelimits

import (
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// mustBeInstalled reports whether a driver's volumes may go only to the nodes whose CSINode lists it.
func mustBeInstalled(c *cluster.Cluster, name string) bool {
	if !c.Behaviours.VolumeLimitScaling {
		return false
	}
	object := projector.Find[*storagev1.CSIDriver](c.State, eventlog.KindCSIDriver, "", name)
	return object != nil && (c.Behaviours.AlphaVolumeLimitScaling || ptr.Deref(object.Spec.PreventPodSchedulingIfMissing, false))
}

// installed says whether a node's CSINode lists a driver. It is a type, because caches are kept by type.
type installed bool

// lacksDriver reports whether the request's driver must be on the node in a slot, and is not.
func (r *request) lacksDriver(c *cluster.Cluster, slot int32) bool {
	if r.installed == nil {
		return false
	}
	listed := r.installed.Get(slot, func(slot int32) installed {
		csiNode := storage.CSINode(c, c.Nodes[slot].Name)
		isDriver := func(d storagev1.CSINodeDriver) bool { return d.Name == r.driver.name }
		return installed(csiNode != nil && slices.ContainsFunc(csiNode.Spec.Drivers, isDriver))
	})
	if listed {
		return false
	}
	csiNode := storage.CSINode(c, c.Nodes[slot].Name)
	return slices.ContainsFunc(r.volumes, func(v volume) bool {
		if v.ifMigrated {
			return portworxMigrated(c, csiNode)
		}
		return !v.inTree || csiNode != nil
	})
}

func (r *request) explainMissingDriver(c *cluster.Cluster, node *cluster.Node) framework.Detail {
	name := r.driver.name
	lack := "the node's CSINode does not list it"
	if storage.CSINode(c, node.Name) == nil {
		lack = "the node has no CSINode"
	}
	return framework.Detail{
		Text:   "the pod's volumes need the CSI driver " + name + ", and " + lack,
		Fix:    "run the node plugin of " + name + " on the node",
		Effort: 1,
	}
}
