package plan

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/internal/disruption"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// The autoscalers' annotations.
const (
	safeToEvictVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	scaleDownDisabled  = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// Eviction says which pods may be evicted, beyond those that always may.
type Eviction struct {
	Force              bool // those with no controller
	DeleteEmptyDirData bool // those with an emptyDir volume
	IgnoreAnnotations  bool // those that an annotation protects from the autoscalers
}

// refusal returns why kubectl drain or an autoscaler would leave a pod alone, or nil.
func (p *player) refusal(pod *projector.Pod, e Eviction) *Blocker {
	options := simulate.DrainOptions{Force: e.Force, DeleteEmptyDirData: e.DeleteEmptyDirData}
	if !e.IgnoreAnnotations {
		options.Refuse = p.annotationBlocker
	}
	return p.blockerOf(pod, p.FilterBlocker(pod, options))
}

// obstacle returns what keeps a pod on its node however much room there is elsewhere, or nil.
func (p *player) obstacle(pod *projector.Pod, e Eviction) *Blocker {
	refusal := cmp.Or(p.refusal(pod, e), p.blockerOf(pod, p.BudgetBlocker(pod)))
	volume := p.localVolume(pod.Value)
	if refusal != nil || volume == "" {
		return refusal
	}
	return p.blockerOf(pod, &simulate.Blocker{Cause: BlockedByLocalVolume, Message: localVolumeMessage(volume)})
}

func (p *player) annotationBlocker(pod *projector.Pod) *simulate.Blocker {
	key := disruption.ProtectedBy(pod.Value, p.cluster.options.Now)
	if key == "" {
		return nil
	}
	return &simulate.Blocker{Pod: pod.Key, Cause: BlockedByAnnotation, Message: annotationMessage(key, pod.Value.Annotations)}
}

func annotationMessage(key string, annotations map[string]string) string {
	return "it is annotated " + key + "=" + annotations[key] + " (--ignore-do-not-evict)"
}

// forScaleDown adds what a pod's annotations allow the Cluster Autoscaler. kubectl drain does not read them.
func (e Eviction) forScaleDown(pod *corev1.Pod) Eviction {
	if pod.Annotations[disruption.SafeToEvict] == "true" {
		e.Force = true
		e.DeleteEmptyDirData = true
	}
	if listed, found := pod.Annotations[safeToEvictVolumes]; found {
		safe := strings.Split(listed, ",")
		isUnsafe := func(v corev1.Volume) bool { return v.EmptyDir != nil && !slices.Contains(safe, v.Name) }
		e.DeleteEmptyDirData = e.DeleteEmptyDirData || !slices.ContainsFunc(pod.Spec.Volumes, isUnsafe)
	}
	return e
}

// nodeAnnotationBlocker returns the annotation that keeps the autoscalers from removing a node, or nil.
func nodeAnnotationBlocker(node *corev1.Node) *Blocker {
	for _, key := range []string{scaleDownDisabled, disruption.DoNotDisrupt} {
		if node.Annotations[key] == "true" {
			return &Blocker{Node: node.Name, Cause: BlockedByAnnotation, Message: annotationMessage(key, node.Annotations)}
		}
	}
	return nil
}

// localVolume returns the name of a pod's PersistentVolume that only one node can reach, or "".
func (p *player) localVolume(pod *corev1.Pod) string {
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		claim := projector.Find[*corev1.PersistentVolumeClaim](p.state, eventlog.KindPersistentVolumeClaim, pod.Namespace, v.PersistentVolumeClaim.ClaimName)
		if claim == nil {
			continue
		}
		volume := projector.Find[*corev1.PersistentVolume](p.state, eventlog.KindPersistentVolume, "", claim.Spec.VolumeName)
		if volume != nil && p.selectsOneNode(volume.Spec.NodeAffinity) {
			return volume.Name
		}
	}
	return ""
}

// selectsOneNode goes by the value, since each driver of local volumes has its own label for a node's name.
func (p *player) selectsOneNode(affinity *corev1.VolumeNodeAffinity) bool {
	if affinity == nil || affinity.Required == nil || len(affinity.Required.NodeSelectorTerms) != 1 {
		return false
	}
	return slices.ContainsFunc(affinity.Required.NodeSelectorTerms[0].MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
		return r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 && (r.Key == corev1.LabelHostname || p.state.Node(r.Values[0]) != nil)
	})
}

func localVolumeMessage(volume string) string {
	return "its local volume " + volume + " cannot move to another node"
}
