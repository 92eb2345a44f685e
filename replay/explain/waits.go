package explain

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

// awaitedByPlugin says what would lift each plugin's usual rejection of a node.
var awaitedByPlugin = map[string]string{
	"NodeResourcesFit":   "room on a node",
	"NodeUnschedulable":  "a node to be uncordoned",
	"TaintToleration":    "a taint to be lifted",
	"NodeAffinity":       "a node with the labels that it asks for",
	"NodeName":           "the node that it names",
	"NodePorts":          "a host port to be freed",
	"InterPodAffinity":   "the pods in its affinity rules to come or go",
	"PodTopologySpread":  "its peers to be spread more evenly",
	"VolumeBinding":      "a volume that a node can reach",
	"VolumeZone":         "a node in its volume's zone",
	"VolumeRestrictions": "another pod to release its volume",
	"NodeVolumeLimits":   "a volume to be detached",
	"DynamicResources":   "its devices",

	"NodeDeclaredFeatures": "a node that declares the features that it needs",
}

// awaitedByReason has the other rejections, by a part of their text. The first that matches counts.
var awaitedByReason = []struct{ part, event string }{
	{"is being deleted", "a claim in place of the one that is being deleted"},
	{"was not created for pod", "a claim of its own, in place of the one of that name"},
	{"was not created for Pod", "a claim of its own, in place of the one of that name"},
	{"extended resource claim", "the claim of an earlier binding to be deleted"},
	{"bound to non-existent", "its claim's volume to exist"},
	{`persistentvolume "`, "its claim's volume to exist"},
	{`persistentvolumeclaim "`, "its claim to be created"},
	{`storageclass.storage.k8s.io "`, "its claim's StorageClass to be created"},
	{"unbound immediate", "its claim to be bound to a volume"},
	{"had no pv name", "its claim to be bound to a volume"},
	{"PersistentVolume had no name", "its claim to be bound to a volume"},
	{"enough free storage", "free storage that a node can reach"},
	{"CSI driver is not installed", "its CSI driver to be installed on a node"},
	{"could not find ResourceClaim", "its resource claim to be created"},
	{"in the process of being allocated", "its resource claim to be allocated"},
	{"existing pods anti-affinity", "a pod whose anti-affinity excludes it to leave"},
	{"missing required label", "a node with the label by which it is spread"},
}

// waitsFor says what would lift a decision's rejections. nodes are its results on each node, if they are known.
func waitsFor(d *eventlog.Decision, nodes []scheduler.NodeReport) []string {
	if d.Node != "" {
		return []string{sentence("It is nominated for %s, and waits for its victims there to leave", d.Node)}
	}
	var events []string
	rejections, areMeant := onMeantNodes(d.Rejections, nodes)
	awaitsService := false
	for _, rejection := range largestFirst(rejections) {
		event := awaited(rejection, outright(d))
		switch {
		case areMeant && rejection.Plugin == "TaintToleration":
			// Only a lifecycle taint keeps a pod off a node that it is meant for, and nobody should lift that by hand.
			awaitsService = true
		case event != "" && !slices.Contains(events, event):
			events = append(events, event)
		}
	}
	if awaitsService {
		events = append(events, "a node to be back in service")
	}
	if len(events) == 0 {
		return nil
	}
	return []string{sentence("It waits for %s", strings.Join(events, ", or for "))}
}

// onMeantNodes keeps the rejections by plugins that reject a node which the pod is meant for. If there is no such node, it keeps all, and is false.
func onMeantNodes(rejections []eventlog.Rejection, nodes []scheduler.NodeReport) (kept []eventlog.Rejection, areMeant bool) {
	plugins := map[string]bool{}
	for i := range nodes {
		if node := &nodes[i]; len(node.Failures) > 0 && node.Meant() {
			plugins[node.Failures[0].Plugin] = true
		}
	}
	kept = slices.DeleteFunc(slices.Clone(rejections), func(r eventlog.Rejection) bool { return !plugins[r.Plugin] })
	if len(kept) == 0 {
		return rejections, false
	}
	return kept, true
}

// awaited says what would lift a rejection. It is empty if there is nothing to add to the reason, as when the pod's own spec is at fault.
func awaited(rejection eventlog.Rejection, wholePod bool) string {
	usual, builtIn := awaitedByPlugin[rejection.Plugin]
	if !builtIn {
		return "the consent of " + rejection.Plugin
	}
	for _, known := range awaitedByReason {
		if strings.Contains(rejection.Reason, known.part) {
			return known.event
		}
	}
	if wholePod {
		return ""
	}
	return usual
}

// outright reports whether the pod was rejected before any node was looked at.
// Only the message shows that: it then gives the reason with no count of nodes before it.
func outright(d *eventlog.Decision) bool {
	_, reasons, _ := strings.Cut(d.Message, ": ")
	return len(d.Rejections) == 1 && strings.HasPrefix(reasons, d.Rejections[0].Reason)
}
