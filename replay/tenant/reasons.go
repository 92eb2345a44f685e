package tenant

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/advice"
	"github.com/berth-scheduler/berth/scheduler"
)

// unknownReason stands for whatever an extender or a custom plugin says.
const unknownReason = "node(s) were refused by an extender or another rule, whose message an administrator can read"

// scorePlugins are those whose names are shown. An extender's name is its URL.
var scorePlugins = []string{
	"DynamicResources", "ImageLocality", "InterPodAffinity", "NodeAffinity", "NodeResourcesBalancedAllocation",
	"NodeResourcesFit", "PodTopologySpread", "TaintToleration", "VolumeBinding",
}

// usualReasons has, for each built-in filter, words that are true of any of its rejections.
var usualReasons = map[string]string{
	"NodeResourcesFit":     "node(s) had too little room",
	"NodeUnschedulable":    "node(s) were unschedulable",
	"TaintToleration":      "node(s) had untolerated taint(s)",
	"NodeAffinity":         "node(s) didn't match Pod's node affinity/selector",
	"NodeName":             "node(s) didn't match the requested node name",
	"NodePorts":            "node(s) didn't have free ports for the requested pod ports",
	"InterPodAffinity":     "node(s) didn't match pod affinity or anti-affinity rules",
	"PodTopologySpread":    "node(s) didn't match pod topology spread constraints",
	"VolumeBinding":        "node(s) could not be given its volumes",
	"VolumeZone":           "node(s) could not reach its volumes",
	"VolumeRestrictions":   "node(s) could not use one of its volumes",
	"NodeVolumeLimits":     "node(s) could not attach its volumes",
	"DynamicResources":     "node(s) could not be given its devices",
	"NodeDeclaredFeatures": "node(s) didn't match Pod's required features",

	"TopologyPlacementGenerator": "node(s) were outside its gang's topology domain",
}

// exactReasons are the constant reasons that say more than their plugin's usual one.
var exactReasons = []string{
	"Too many pods",
	"cannot allocate all claims",
	"timed out trying to allocate devices",
	"pod affinity terms conflict",
	"pod has unbound immediate PersistentVolumeClaims",
	"node(s) didn't match scheduler-enforced node affinity",
	"node(s) didn't match pod affinity rules",
	"node(s) didn't match pod anti-affinity rules",
	"node(s) didn't satisfy existing pods anti-affinity rules",
	"node(s) didn't match pod topology spread constraints (missing required label)",
	"node(s) didn't match PersistentVolume's node affinity",
	"node(s) didn't find available persistent volumes to bind",
	"node(s) did not have enough free storage",
	"node(s) had no available volume zone",
	"node(s) had no available disk",
	"node(s) exceed max volume count",
	"node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
	"node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod",
}

// reason returns a text that the log has only if the same can be made from constants and the pod's own spec.
func (v *view) reason(plugin, text string) string {
	usual, builtIn := usualReasons[plugin]
	if !builtIn {
		return unknownReason
	}
	if slices.Contains(exactReasons, text) || slices.Contains(v.ownReasons(), text) {
		return text
	}
	return usual
}

// ownReasons lists the reasons that would name one of the pod's resources or claims.
func (v *view) ownReasons() []string {
	list := []string{"Insufficient cpu", "Insufficient memory", "Insufficient ephemeral-storage"}
	for _, container := range slices.Concat(v.pod.Spec.InitContainers, v.pod.Spec.Containers) {
		for name := range container.Resources.Requests {
			list = append(list, "Insufficient "+string(name))
		}
	}
	for i := range v.pod.Spec.Volumes {
		if claim := v.pod.Spec.Volumes[i].PersistentVolumeClaim; claim != nil {
			named := `persistentvolumeclaim "` + claim.ClaimName + `"`
			list = append(list, named+" not found", named+" is being deleted")
		}
	}
	return list
}

// reasons is a decision's count of rejections, the largest first.
func (v *view) reasons(d *eventlog.Decision) (list []Reason) {
	for _, rejection := range d.Rejections {
		text := v.reason(rejection.Plugin, rejection.Reason)
		i := slices.IndexFunc(list, func(r Reason) bool { return r.Reason == text })
		if i < 0 {
			list = append(list, Reason{Reason: text, Nodes: rejection.Nodes})
		} else {
			list[i].Nodes += rejection.Nodes
		}
	}
	slices.SortStableFunc(list, func(a, b Reason) int { return cmp.Compare(b.Nodes, a.Nodes) })
	return list
}

// objections words each plugin's objection to a node.
func (v *view) objections(node *scheduler.NodeReport) (list []string) {
	if node.NotAsked {
		return []string{"the extenders were not asked about it"}
	}
	for i := range node.Failures {
		failure := &node.Failures[i]
		exact := "" // a report has kube-scheduler's words only for the first plugin that failed
		if i == 0 && len(node.Reasons) == 1 {
			exact = node.Reasons[0]
		}
		text := strings.TrimPrefix(v.reason(failure.Plugin, exact), "node(s) ")
		switch cause := failure.Cause; {
		case len(cause.Missing) > 0:
			text = "lacks " + advice.Describe("%s %s", advice.Quantities(cause.Missing))
		case len(cause.Pods) > 0:
			text += ", because of " + v.pods(cause.Pods...).String()
		}
		list = append(list, text)
	}
	if node.HeldFor.Name != "" {
		list = append(list, "its room is held for a gang")
	}
	return list
}
