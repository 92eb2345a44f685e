package manifest

import (
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	resourcev1beta1 "k8s.io/api/resource/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	conversions "k8s.io/dynamic-resource-allocation/api/v1beta1"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	resourceBeta1 = "resource.k8s.io/v1beta1"
	groupsAlpha3  = "scheduling.k8s.io/v1alpha3"
)

var (
	olderApps     = []string{"extensions/v1beta1", "apps/v1beta1", "apps/v1beta2"}
	olderResource = []string{resourceBeta1, "resource.k8s.io/v1beta2"}
	olderStorage  = []string{"storage.k8s.io/v1beta1"}
)

// olderVersions lists, by kind, the apiVersions that are read besides the current one. They have the fields of the
// current one, except for those in droppedFields and the kinds in reshapedInBeta1.
var olderVersions = map[string][]string{
	kindDeployment:          olderApps,
	kindDaemonSet:           olderApps,
	kindReplicaSet:          olderApps,
	"StatefulSet":           olderApps,
	kindCronJob:             {"batch/v1beta1", "batch/v2alpha1"},
	kindAutoscaler:          {"autoscaling/v1", "autoscaling/v2beta1", "autoscaling/v2beta2"},
	"PodDisruptionBudget":   {"policy/v1beta1"},
	"PriorityClass":         {"scheduling.k8s.io/v1beta1", "scheduling.k8s.io/v1alpha1"},
	"PodGroup":              {groupsAlpha3, "scheduling.k8s.io/v1alpha2"},
	"RuntimeClass":          {"node.k8s.io/v1beta1"},
	"StorageClass":          olderStorage,
	"CSIDriver":             olderStorage,
	"CSINode":               olderStorage,
	"CSIStorageCapacity":    olderStorage,
	"VolumeAttachment":      olderStorage,
	"DeviceClass":           olderResource,
	kindResourceClaim:       olderResource,
	"ResourceClaimTemplate": olderResource,
	"ResourceSlice":         olderResource,
	"DeviceTaintRule":       {"resource.k8s.io/v1alpha3", "resource.k8s.io/v1beta2"},
}

// droppedFields are the starts of the paths that only older versions have. None bears on scheduling.
var droppedFields = []string{
	"spec.rollbackTo", "spec.templateGeneration", "spec.targetCPUUtilizationPercentage", "spec.metrics", "status.current",
	"spec.podGroupTemplateRef",
}

func isDroppedField(unknown error) bool {
	return slices.ContainsFunc(droppedFields, func(path string) bool { return strings.HasPrefix(unknown.Error(), `unknown field "`+path) })
}

// reshapedInBeta1 gives the types of resource.k8s.io/v1beta1 whose fields lie elsewhere than in v1.
var reshapedInBeta1 = map[string]func() eventlog.Object{
	kindResourceClaim:       func() eventlog.Object { return &resourcev1beta1.ResourceClaim{} },
	"ResourceClaimTemplate": func() eventlog.Object { return &resourcev1beta1.ResourceClaimTemplate{} },
	"ResourceSlice":         func() eventlog.Object { return &resourcev1beta1.ResourceSlice{} },
}

// inVersion returns how to read a kind that is written in an older version.
func (info kindInfo) inVersion(apiVersion string) kindInfo {
	info.isOlder = true
	if empty, ok := reshapedInBeta1[info.name]; ok && apiVersion == resourceBeta1 {
		info.empty = empty
	}
	return info
}

// isRemoved reports whether an older version is one that no supported release of Kubernetes can serve.
func isRemoved(apiVersion string) bool {
	return apiVersion != "autoscaling/v1" && apiVersion != groupsAlpha3 && !strings.HasPrefix(apiVersion, "resource.k8s.io/")
}

// toCurrentVersion gives an object of an older version the type, and the meaning, that a server converts it to.
func toCurrentVersion(object eventlog.Object) (eventlog.Object, error) {
	switch o := object.(type) {
	case *resourcev1beta1.ResourceClaim:
		current := &resourcev1.ResourceClaim{}
		return current, errors.WithStack(conversions.Convert_v1beta1_ResourceClaim_To_v1_ResourceClaim(o, current, nil))
	case *resourcev1beta1.ResourceClaimTemplate:
		current := &resourcev1.ResourceClaimTemplate{}
		return current, errors.WithStack(conversions.Convert_v1beta1_ResourceClaimTemplate_To_v1_ResourceClaimTemplate(o, current, nil))
	case *resourcev1beta1.ResourceSlice:
		current := &resourcev1.ResourceSlice{}
		return current, errors.WithStack(conversions.Convert_v1beta1_ResourceSlice_To_v1_ResourceSlice(o, current, nil))
	case *appsv1.Deployment:
		setDefault(&o.Spec.Selector, selectorOf(&o.Spec.Template))
	case *appsv1.DaemonSet:
		setDefault(&o.Spec.Selector, selectorOf(&o.Spec.Template))
	case *appsv1.ReplicaSet:
		setDefault(&o.Spec.Selector, selectorOf(&o.Spec.Template))
	case *appsv1.StatefulSet:
		setDefault(&o.Spec.Selector, selectorOf(&o.Spec.Template))
	case *policyv1.PodDisruptionBudget:
		// An empty selector covered no pod in v1beta1, and covers all in v1.
		if o.Spec.Selector.Size() == 0 {
			o.Spec.Selector = nil
		}
	}
	return object, nil
}

func selectorOf(template *corev1.PodTemplateSpec) metav1.LabelSelector {
	return metav1.LabelSelector{MatchLabels: template.Labels}
}
