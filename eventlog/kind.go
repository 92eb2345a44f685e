package eventlog

import (
	"iter"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	schedulingv1alpha3 "k8s.io/api/scheduling/v1alpha3"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-scheduler/berth/eventlog/podgroup"
)

// Kind is a recorded Kubernetes kind. The numbers are stored: new kinds go at the end.
type Kind uint8

// The recorded kinds.
const (
	KindPod Kind = iota + 1
	KindNode
	KindPersistentVolume
	KindPersistentVolumeClaim
	KindStorageClass
	KindCSINode
	KindCSIDriver
	KindCSIStorageCapacity
	KindVolumeAttachment
	KindPodDisruptionBudget
	KindNamespace
	KindService
	KindReplicaSet
	KindReplicationController
	KindStatefulSet
	KindPriorityClass
	KindRuntimeClass
	KindDeviceClass
	KindResourceClaim
	KindResourceClaimTemplate
	KindResourceSlice
	KindDaemonSet
	KindJob
	KindDeviceTaintRule
	KindPodGroup
	KindCompositePodGroup
	KindDeployment
	KindCoschedulingPodGroup
	KindVolcanoPodGroup

	lastKind = KindVolcanoPodGroup
)

// Object is a typed Kubernetes object of a recorded kind, such as *corev1.Pod.
type Object interface {
	metav1.Object
	runtime.Object
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

type kindInfo struct {
	goType     reflect.Type
	resource   schema.GroupVersionResource
	namespaced bool
	short      []string
}

const clusterWide, namespaced = false, true

func declare[T any](group schema.GroupVersion, plural string, scope bool, short ...string) kindInfo {
	return kindInfo{goType: reflect.TypeFor[T](), resource: group.WithResource(plural), namespaced: scope, short: short}
}

var kinds = [...]kindInfo{
	KindPod:                   declare[corev1.Pod](corev1.SchemeGroupVersion, "pods", namespaced, "po"),
	KindNode:                  declare[corev1.Node](corev1.SchemeGroupVersion, "nodes", clusterWide, "no"),
	KindPersistentVolume:      declare[corev1.PersistentVolume](corev1.SchemeGroupVersion, "persistentvolumes", clusterWide, "pv"),
	KindPersistentVolumeClaim: declare[corev1.PersistentVolumeClaim](corev1.SchemeGroupVersion, "persistentvolumeclaims", namespaced, "pvc"),
	KindStorageClass:          declare[storagev1.StorageClass](storagev1.SchemeGroupVersion, "storageclasses", clusterWide, "sc"),
	KindCSINode:               declare[storagev1.CSINode](storagev1.SchemeGroupVersion, "csinodes", clusterWide),
	KindCSIDriver:             declare[storagev1.CSIDriver](storagev1.SchemeGroupVersion, "csidrivers", clusterWide),
	KindCSIStorageCapacity:    declare[storagev1.CSIStorageCapacity](storagev1.SchemeGroupVersion, "csistoragecapacities", namespaced),
	KindVolumeAttachment:      declare[storagev1.VolumeAttachment](storagev1.SchemeGroupVersion, "volumeattachments", clusterWide),
	KindPodDisruptionBudget:   declare[policyv1.PodDisruptionBudget](policyv1.SchemeGroupVersion, "poddisruptionbudgets", namespaced, "pdb"),
	KindNamespace:             declare[corev1.Namespace](corev1.SchemeGroupVersion, "namespaces", clusterWide, "ns"),
	KindService:               declare[corev1.Service](corev1.SchemeGroupVersion, "services", namespaced, "svc"),
	KindReplicaSet:            declare[appsv1.ReplicaSet](appsv1.SchemeGroupVersion, "replicasets", namespaced, "rs"),
	KindReplicationController: declare[corev1.ReplicationController](corev1.SchemeGroupVersion, "replicationcontrollers", namespaced, "rc"),
	KindStatefulSet:           declare[appsv1.StatefulSet](appsv1.SchemeGroupVersion, "statefulsets", namespaced, "sts"),
	KindPriorityClass:         declare[schedulingv1.PriorityClass](schedulingv1.SchemeGroupVersion, "priorityclasses", clusterWide, "pc"),
	KindRuntimeClass:          declare[nodev1.RuntimeClass](nodev1.SchemeGroupVersion, "runtimeclasses", clusterWide),
	KindDeviceClass:           declare[resourcev1.DeviceClass](resourcev1.SchemeGroupVersion, "deviceclasses", clusterWide),
	KindResourceClaim:         declare[resourcev1.ResourceClaim](resourcev1.SchemeGroupVersion, "resourceclaims", namespaced),
	KindResourceClaimTemplate: declare[resourcev1.ResourceClaimTemplate](resourcev1.SchemeGroupVersion, "resourceclaimtemplates", namespaced),
	KindResourceSlice:         declare[resourcev1.ResourceSlice](resourcev1.SchemeGroupVersion, "resourceslices", clusterWide),
	KindDaemonSet:             declare[appsv1.DaemonSet](appsv1.SchemeGroupVersion, "daemonsets", namespaced, "ds"),
	KindJob:                   declare[batchv1.Job](batchv1.SchemeGroupVersion, "jobs", namespaced),
	KindDeviceTaintRule:       declare[resourcev1.DeviceTaintRule](resourcev1.SchemeGroupVersion, "devicetaintrules", clusterWide),
	KindPodGroup:              declare[schedulingv1beta1.PodGroup](schedulingv1beta1.SchemeGroupVersion, "podgroups", namespaced),
	KindCompositePodGroup:     declare[schedulingv1alpha3.CompositePodGroup](schedulingv1alpha3.SchemeGroupVersion, "compositepodgroups", namespaced),
	KindDeployment:            declare[appsv1.Deployment](appsv1.SchemeGroupVersion, "deployments", namespaced, "deploy"),

	KindCoschedulingPodGroup: declare[podgroup.CoschedulingPodGroup](podgroup.CoschedulingVersion, "podgroups", namespaced),
	KindVolcanoPodGroup:      declare[podgroup.VolcanoPodGroup](podgroup.VolcanoVersion, "podgroups", namespaced),
}

// Kinds yields every recorded kind, in the order of their numbers.
func Kinds() iter.Seq[Kind] {
	return func(yield func(Kind) bool) {
		for k := KindPod; k <= lastKind; k++ {
			if !yield(k) {
				return
			}
		}
	}
}

// ParseKind finds a kind by its name, plural or kubectl short name, in any case.
func ParseKind(name string) (Kind, bool) {
	name = strings.ToLower(name)
	for k := range Kinds() {
		if name == strings.ToLower(k.String()) || name == kinds[k].resource.Resource || slices.Contains(kinds[k].short, name) {
			return k, true
		}
	}
	return 0, false
}

// ParseKinds is like ParseKind, but "podgroup" and "pg" stand for the groups of all three APIs, unless an API
// group follows as in podgroups.scheduling.volcano.sh. It returns nil for an unknown name.
func ParseKinds(name string) (found []Kind) {
	word, apiGroup, _ := strings.Cut(strings.ToLower(name), ".")
	if word != "podgroup" && word != "podgroups" && word != "pg" {
		if kind, ok := ParseKind(name); ok {
			return []Kind{kind}
		}
		return nil
	}
	for k := range Kinds() {
		if k.IsGroup() && (apiGroup == "" || apiGroup == k.Resource().Group) {
			found = append(found, k)
		}
	}
	return found
}

// KindOf returns the kind of a typed object, if that kind is recorded.
func KindOf(object runtime.Object) (Kind, bool) {
	if t := reflect.TypeOf(object); t != nil && t.Kind() == reflect.Pointer {
		for k := range Kinds() {
			if kinds[k].goType == t.Elem() {
				return k, true
			}
		}
	}
	return 0, false
}

// String returns the kind as a manifest spells it, except that the two custom PodGroups have their project's name in front.
func (k Kind) String() string {
	if k < KindPod || k > lastKind {
		return ""
	}
	return kinds[k].goType.Name()
}

// MarshalText makes JSON show the kind's name.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// Resource says where the API server serves the kind.
func (k Kind) Resource() schema.GroupVersionResource { return kinds[k].resource }

// Namespaced reports whether objects of the kind have a namespace.
func (k Kind) Namespaced() bool { return kinds[k].namespaced }

// Optional reports whether Berth schedules even when it may not list the kind. No rule reads these, except for
// DeviceTaintRules and groups, which older roles do not cover. Without its group, only a group's own pods wait.
func (k Kind) Optional() bool {
	switch k {
	case KindDaemonSet, KindDeployment, KindJob, KindDeviceTaintRule, KindCompositePodGroup:
		return true
	default:
		return k.IsGroup()
	}
}

// IsGroup reports whether the kind is the PodGroup of one of the three APIs.
func (k Kind) IsGroup() bool {
	return k == KindPodGroup || k == KindCoschedulingPodGroup || k == KindVolcanoPodGroup
}

// GroupVersionKind returns what a manifest of the kind says. The three kinds of group are all called PodGroup there.
func (k Kind) GroupVersionKind() schema.GroupVersionKind {
	if k.IsGroup() {
		return k.Resource().GroupVersion().WithKind(KindPodGroup.String())
	}
	return k.Resource().GroupVersion().WithKind(k.String())
}

// New returns an empty object of the kind.
func (k Kind) New() Object {
	object, _ := reflect.New(kinds[k].goType).Interface().(Object)
	return object
}
