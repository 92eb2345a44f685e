package trim

import (
	"slices"
	"strconv"

	"github.com/cockroachdb/errors"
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

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/eventlog/quantity"
)

// Record is one version of an object, trimmed.
type Record struct {
	Kind eventlog.Kind
	eventlog.Ref
	Version uint64 // the resourceVersion; 0 if the object has none
	Manager string // the field manager of the last change, if that is known
	Object  []byte // Kubernetes protobuf; shared, so never changed
	Deleted bool   // Object is then the final state, or empty

	Unbound   bool   // it is a pod with no node
	Scheduler string // a pod's schedulerName
}

// RevisionAnnotation numbers a Deployment's ReplicaSets. The one with the highest number is current.
const RevisionAnnotation = "deployment.kubernetes.io/revision"

// PriceAnnotation gives the price of a node, for plans.
const PriceAnnotation = "berth/price"

// builtInAnnotations are the keys that a scheduler, a drain or an autoscaler reads, by the kind that carries them.
var builtInAnnotations = map[eventlog.Kind][]string{
	eventlog.KindPod: {
		corev1.MirrorPodAnnotationKey,
		podgroup.VolcanoAnnotation,
		podgroup.RoleKey,
		"cluster-autoscaler.kubernetes.io/safe-to-evict",
		"cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes",
		"cluster-autoscaler.kubernetes.io/enable-ds-eviction",
		"karpenter.sh/do-not-disrupt",
		"descheduler.alpha.kubernetes.io/evict",
		"descheduler.alpha.kubernetes.io/prefer-no-eviction",
	},
	eventlog.KindNode:             {"cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt", PriceAnnotation},
	eventlog.KindReplicaSet:       {RevisionAnnotation},
	eventlog.KindResourceClaim:    {resourcev1.ExtendedResourceClaimAnnotation},
	eventlog.KindPersistentVolume: {corev1.BetaStorageClassAnnotation, "pv.kubernetes.io/bound-by-controller"},
	eventlog.KindPersistentVolumeClaim: {
		corev1.BetaStorageClassAnnotation, "pv.kubernetes.io/bind-completed", "volume.kubernetes.io/selected-node",
	},
	eventlog.KindStorageClass: {
		"storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class",
	},
	eventlog.KindCSINode: {corev1.MigratedPluginsAnnotationKey},
}

// BuiltInAnnotations returns the keys that every build keeps on a kind, whatever its plugins.
func BuiltInAnnotations(kind eventlog.Kind) []string { return slices.Clone(builtInAnnotations[kind]) }

// Trimmer cuts objects down to what may be logged. It is safe for concurrent use.
//
// Every trim function builds a new object from named fields. testdata/fields.txt says
// what becomes of each field, and its test fails on any that a later Kubernetes adds.
type Trimmer struct {
	annotations map[eventlog.Kind][]string
}

// NewTrimmer returns a Trimmer that also keeps these annotations, on every kind.
func NewTrimmer(annotations []string) *Trimmer {
	t := &Trimmer{annotations: map[eventlog.Kind][]string{}}
	for kind := range eventlog.Kinds() {
		t.annotations[kind] = slices.Concat(builtInAnnotations[kind], annotations)
	}
	return t
}

// Record trims an object, which it does not change. Equal objects give equal bytes.
func (t *Trimmer) Record(object eventlog.Object) (Record, error) {
	kind, ok := eventlog.KindOf(object)
	if !ok {
		return Record{}, errors.Newf("%T is not a recorded kind", object)
	}
	object = quantity.ClampAll(object)
	record := Record{Kind: kind, Ref: eventlog.RefOf(object), Manager: creator(object)}
	if pod, isPod := object.(*corev1.Pod); isPod {
		record.Unbound = pod.Spec.NodeName == ""
		record.Scheduler = pod.Spec.SchedulerName
	}
	var err error
	record.Version, err = ParseVersion(object.GetResourceVersion())
	if err == nil {
		record.Object, err = t.marshalTrimmed(object, t.metadata(kind, object))
	}
	if err != nil {
		return Record{}, errors.Wrapf(err, "recording %s %s", kind, record.Key)
	}
	return record, nil
}

func (t *Trimmer) metadata(kind eventlog.Kind, object metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:              object.GetName(),
		Namespace:         object.GetNamespace(),
		UID:               object.GetUID(),
		CreationTimestamp: object.GetCreationTimestamp(),
		DeletionTimestamp: object.GetDeletionTimestamp(),
		Labels:            object.GetLabels(),
		OwnerReferences:   object.GetOwnerReferences(),
		Annotations:       t.keptAnnotations(kind, object.GetAnnotations()),
	}
}

func (t *Trimmer) keptAnnotations(kind eventlog.Kind, all map[string]string) map[string]string {
	var kept map[string]string
	for _, key := range t.annotations[kind] {
		value, ok := all[key]
		if !ok {
			continue
		}
		if kept == nil {
			kept = map[string]string{}
		}
		kept[key] = value
	}
	return kept
}

func (t *Trimmer) marshalTrimmed(object eventlog.Object, meta metav1.ObjectMeta) ([]byte, error) {
	switch o := object.(type) {
	case *corev1.Pod:
		meta.Generation = o.Generation
		return (&corev1.Pod{ObjectMeta: meta, Spec: trimPodSpec(&o.Spec), Status: trimPodStatus(o)}).Marshal()
	case *corev1.Node:
		return trimNode(o, meta).Marshal()
	case *corev1.PersistentVolume:
		return trimPersistentVolume(o, meta).Marshal()
	case *corev1.PersistentVolumeClaim:
		return trimVolumeClaim(o, meta).Marshal()
	case *storagev1.StorageClass:
		return trimStorageClass(o, meta).Marshal()
	case *storagev1.CSINode:
		return trimCSINode(o, meta).Marshal()
	case *storagev1.CSIDriver:
		return trimCSIDriver(o, meta).Marshal()
	case *storagev1.CSIStorageCapacity:
		return trimStorageCapacity(o, meta).Marshal()
	case *storagev1.VolumeAttachment:
		return trimAttachment(o, meta).Marshal()
	case *policyv1.PodDisruptionBudget:
		return trimBudget(o, meta).Marshal()
	case *corev1.Namespace:
		return (&corev1.Namespace{ObjectMeta: meta}).Marshal()
	case *corev1.Service:
		return (&corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: o.Spec.Selector}}).Marshal()
	case *appsv1.ReplicaSet:
		return trimReplicaSet(o, meta).Marshal()
	case *corev1.ReplicationController:
		return trimReplicationController(o, meta).Marshal()
	case *appsv1.StatefulSet:
		return trimStatefulSet(o, meta).Marshal()
	case *schedulingv1.PriorityClass:
		return (&schedulingv1.PriorityClass{
			ObjectMeta: meta, Value: o.Value, GlobalDefault: o.GlobalDefault, PreemptionPolicy: o.PreemptionPolicy,
		}).Marshal()
	case *nodev1.RuntimeClass:
		return (&nodev1.RuntimeClass{ObjectMeta: meta, Handler: o.Handler, Overhead: o.Overhead, Scheduling: o.Scheduling}).Marshal()
	case *resourcev1.DeviceClass:
		return trimDeviceClass(o, meta).Marshal()
	case *resourcev1.ResourceClaim:
		return trimResourceClaim(o, meta).Marshal()
	case *resourcev1.ResourceClaimTemplate:
		return trimClaimTemplate(o, meta).Marshal()
	case *resourcev1.ResourceSlice:
		return trimResourceSlice(o, meta).Marshal()
	case *appsv1.DaemonSet:
		return t.trimDaemonSet(o, meta).Marshal()
	case *appsv1.Deployment:
		return t.trimDeployment(o, meta).Marshal()
	case *batchv1.Job:
		return trimJob(o, meta).Marshal()
	case *resourcev1.DeviceTaintRule:
		return trimTaintRule(o, meta).Marshal()
	case *schedulingv1beta1.PodGroup:
		return trimPodGroup(o, meta).Marshal()
	case *schedulingv1alpha3.CompositePodGroup:
		return trimCompositeGroup(o, meta).Marshal()
	case *podgroup.CoschedulingPodGroup:
		return trimCustomGroup(&o.Custom, meta).Marshal()
	case *podgroup.VolcanoPodGroup:
		return trimCustomGroup(&o.Custom, meta).Marshal()
	}
	return nil, errors.AssertionFailedf("no allow-list for %T", object)
}

// trimConditions leaves out messages, which can quote anything, and times, which change without news.
func trimConditions(conditions []metav1.Condition) []metav1.Condition {
	var kept []metav1.Condition
	for _, c := range conditions {
		kept = append(kept, metav1.Condition{Type: c.Type, Status: c.Status, Reason: c.Reason})
	}
	return kept
}

// ParseVersion reads a resourceVersion as a number. An empty one is 0.
func ParseVersion(resourceVersion string) (uint64, error) {
	if resourceVersion == "" {
		return 0, nil
	}
	version, err := strconv.ParseUint(resourceVersion, 10, 64)
	if err != nil {
		return 0, errors.Newf("metadata.resourceVersion %q is not a number", resourceVersion)
	}
	return version, nil
}
