package advice

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/scheduler"
)

// remedies lists the changes that might lift one objection, the mildest first. made is the changes so far.
// There are none for what cannot be tried, such as a custom plugin's rule or a driver that is not installed.
func (s *search) remedies(ctx context.Context, node *corev1.Node, f *scheduler.Failure, made []Change) []Change {
	if f.OutOfService() {
		return []Change{s.restoring(node)}
	}
	switch f.Plugin {
	case "NodeResourcesFit":
		return slices.Concat(s.reducing(f.Cause.Missing), s.freeing(ctx, node, f.Cause.Missing, made), growing(node, f.Cause.Missing))
	case "TaintToleration":
		return tolerating(f.Cause.Taints)
	case "NodeAffinity":
		return s.unselecting(node)
	case "PodTopologySpread":
		return s.spreading(f.Cause.TopologyKey, f.Cause.Skew)
	case "InterPodAffinity":
		return append(s.removing(ctx, f.Cause.Pods), s.droppingPodAffinity(len(f.Cause.Pods) > 0)...)
	case "NodePorts":
		return append(s.removing(ctx, f.Cause.Pods), s.droppingHostPorts()...)
	case "VolumeRestrictions":
		return append(s.bindingClaims(), s.removing(ctx, f.Cause.Pods)...)
	case "VolumeBinding", "VolumeZone":
		return s.bindingClaims()
	case "NodeVolumeLimits":
		return s.removingOneOf(ctx, node, func(pod *corev1.Pod) bool { return len(journal.VolumeClaims(pod)) > 0 })
	case "DynamicResources":
		return s.removingOneOf(ctx, node, func(pod *corev1.Pod) bool {
			return len(pod.Spec.ResourceClaims) > 0 || pod.Status.ExtendedResourceClaimStatus != nil
		})
	}
	return nil
}

// restoring brings a node back into service. If its whole zone is out, it brings back the zone.
func (s *search) restoring(node *corev1.Node) Change {
	change := Change{Action: RestoreNodes, Text: node.Name + " back in service", Nodes: []string{node.Name}}
	if census.Unusable(node) == census.Cordoned {
		change.Text = node.Name + " uncordoned"
		return change
	}
	if down := s.deadZone(node); len(down) > 1 {
		change.Text = fmt.Sprintf("the %d nodes of the zone %s back in service", len(down), node.Labels[corev1.LabelTopologyZone])
		change.Nodes = down
	}
	return change
}

// deadZone returns the nodes that are down in a node's zone, unless that zone has one in service.
func (s *search) deadZone(node *corev1.Node) (down []string) {
	zone := node.Labels[corev1.LabelTopologyZone]
	if zone == "" {
		return nil
	}
	for _, other := range s.state.Nodes() {
		switch {
		case other.Labels[corev1.LabelTopologyZone] != zone, census.Unusable(other) == census.Cordoned:
		case census.Unusable(other) == "":
			return nil
		default:
			down = append(down, other.Name)
		}
	}
	return down
}

// tolerating is given no lifecycle taints, since a node that has one is restored first.
func tolerating(taints []corev1.Taint) []Change {
	names := lists.Map(taints, func(taint corev1.Taint) string { return taint.ToString() })
	return []Change{{Action: Tolerate, Text: "a toleration for " + strings.Join(names, ", "), Taints: taints, harm: lastResort}}
}

func (s *search) unselecting(node *corev1.Node) (list []Change) {
	if isDaemon(s.pod) {
		return nil // it exists for its one node
	}
	var keys, pairs []string
	for _, key := range slices.Sorted(maps.Keys(s.pod.Spec.NodeSelector)) {
		wanted := s.pod.Spec.NodeSelector[key]
		if value, has := node.Labels[key]; !has || value != wanted {
			keys = append(keys, key)
			pairs = append(pairs, key+"="+wanted)
		}
	}
	if len(keys) > 0 {
		list = append(list, Change{Action: DropNodeSelector, Text: strings.Join(pairs, ", ") + " dropped from its nodeSelector", Labels: keys, harm: lastResort})
	}
	if affinity := s.pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		list = append(list, Change{Action: DropNodeAffinity, Text: "its required node affinity dropped", harm: lastResort})
	}
	return list
}

func (s *search) spreading(key string, skew int32) (list []Change) {
	i := slices.IndexFunc(s.pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return isHardSpread(&c, key) })
	if i < 0 {
		return nil // the constraint is one of the profile's defaults
	}
	spread := "its spread over " + key
	if skew > 0 {
		if ptr.Deref(s.pod.Spec.TopologySpreadConstraints[i].NodeTaintsPolicy, "") != corev1.NodeInclusionPolicyHonor {
			text := "nodeTaintsPolicy: Honor on " + spread + " (which now counts nodes that are down or tainted)"
			list = append(list, Change{Action: HonorTaints, Text: text, TopologyKey: key})
		}
		text := fmt.Sprintf("maxSkew: %d on %s", skew, spread)
		list = append(list, Change{Action: RaiseMaxSkew, Text: text, TopologyKey: key, MaxSkew: skew, harm: disruptive})
	}
	return append(list, Change{Action: DropSpread, Text: spread + " dropped", TopologyKey: key, harm: lastResort})
}

func (s *search) droppingPodAffinity(anti bool) []Change {
	switch affinity := s.pod.Spec.Affinity; {
	case affinity == nil:
	case anti && affinity.PodAntiAffinity != nil:
		return []Change{{Action: DropAntiAffinity, Text: "its required anti-affinity dropped", harm: lastResort}}
	case !anti && affinity.PodAffinity != nil:
		return []Change{{Action: DropPodAffinity, Text: "its required pod affinity dropped", harm: lastResort}}
	}
	return nil
}

func (s *search) droppingHostPorts() []Change {
	if s.pod.Spec.HostNetwork {
		return nil // each of its ports is a host port
	}
	return []Change{{Action: DropHostPorts, Text: "no host port", harm: disruptive}}
}

// bindingClaims leaves a claim that has a volume alone, since no edit moves its data.
func (s *search) bindingClaims() (list []Change) {
	for _, name := range journal.VolumeClaims(s.pod) {
		key := eventlog.Key{Namespace: s.pod.Namespace, Name: name}
		change := Change{Action: BindClaim, Text: "the claim " + name + " bound to a volume within the node's reach", Claim: name}
		switch claim := projector.Find[*corev1.PersistentVolumeClaim](s.state, eventlog.KindPersistentVolumeClaim, key.Namespace, name); {
		case claim == nil:
			change.Text = "the claim " + name + " created and bound to a volume within the node's reach"
		case claim.Spec.VolumeName != "", s.state.Reserved(eventlog.KindPersistentVolumeClaim, key):
			continue
		}
		list = append(list, change)
	}
	return list
}

func isDaemon(pod *corev1.Pod) bool { return store.OwnerOf(pod).Kind == "DaemonSet" }

func isHardSpread(c *corev1.TopologySpreadConstraint, key string) bool {
	return c.TopologyKey == key && c.WhenUnsatisfiable == corev1.DoNotSchedule
}
