package manifest

import (
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth-scheduler/berth/eventlog"
)

// The kinds that the package names.
const (
	kindPod           = "Pod"
	kindNode          = "Node"
	kindDaemonSet     = "DaemonSet"
	kindNamespace     = "Namespace"
	kindVolume        = "PersistentVolume"
	kindLimitRange    = "LimitRange"
	kindStatefulSet   = "StatefulSet"
	kindVolumeClaim   = "PersistentVolumeClaim"
	kindResourceClaim = "ResourceClaim"
	kindReplicaSet    = "ReplicaSet"
	kindJob           = "Job"
	kindCronJob       = "CronJob"
	kindAutoscaler    = "HorizontalPodAutoscaler"
	kindDeployment    = "Deployment"
)

type kindInfo struct {
	name, apiVersion string
	namespaced       bool
	empty            func() eventlog.Object
	// isOlder says that the object at hand is written in one of olderVersions.
	isOlder bool
}

// kinds holds the recorded kinds and those that affect them, by lower-case name.
var kinds = func() map[string]kindInfo {
	all := map[string]kindInfo{
		"cronjob": {name: kindCronJob, apiVersion: "batch/v1", namespaced: true, empty: func() eventlog.Object { return &batchv1.CronJob{} }},
		"horizontalpodautoscaler": {
			name: kindAutoscaler, apiVersion: "autoscaling/v2", namespaced: true,
			empty: func() eventlog.Object { return &autoscalingv2.HorizontalPodAutoscaler{} },
		},
		"limitrange": {name: kindLimitRange, apiVersion: "v1", namespaced: true, empty: func() eventlog.Object { return &corev1.LimitRange{} }},
	}
	for kind := range eventlog.Kinds() {
		all[strings.ToLower(kind.String())] = kindInfo{
			name: kind.String(), apiVersion: kind.Resource().GroupVersion().String(), namespaced: kind.Namespaced(), empty: kind.New,
		}
	}
	return all
}()

func infoOf(kind string) kindInfo { return kinds[strings.ToLower(kind)] }

// classify describes a kind that Berth reads. It returns a zero kindInfo for a kind to skip, and an error for a mistake.
func classify(t metav1.TypeMeta) (kindInfo, error) {
	if kind, isGroup := customGroupKind(t); isGroup {
		return infoOf(kind.String()), nil
	}
	info := infoOf(t.Kind)
	version, err := schema.ParseGroupVersion(t.APIVersion)
	switch {
	case info.name == t.Kind && info.apiVersion == t.APIVersion:
		return info, nil
	case slices.Contains(olderVersions[t.Kind], t.APIVersion):
		return info.inVersion(t.APIVersion), nil
	case info.name == t.Kind && isOnlyRecorded(t.Kind):
		return kindInfo{}, nil
	case info.name != "" && !isCustom(version.Group):
		return kindInfo{}, errors.WithHintf(errors.Newf("cannot read kind %q with apiVersion %q", t.Kind, t.APIVersion),
			"Write kind: %s and apiVersion: %s.", info.name, info.apiVersion)
	case err != nil:
		return kindInfo{}, errors.Wrap(err, "apiVersion")
	case scheme.Scheme.IsVersionRegistered(version) && !scheme.Scheme.Recognizes(version.WithKind(t.Kind)) && !slices.Contains(unlistedKinds, t.Kind):
		return kindInfo{}, errors.Newf("apiVersion %q has no kind %q", t.APIVersion, t.Kind)
	}
	return kindInfo{}, nil
}

// isOnlyRecorded reports whether a kind is read only to be recorded. Skipping such an object changes no answer.
func isOnlyRecorded(name string) bool {
	return name == eventlog.KindCompositePodGroup.String()
}

// isCustom reports whether a group may have its own kind with a built-in name, as Knative has Service.
func isCustom(group string) bool {
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

// unlistedKinds have a built-in apiVersion, and the client library lacks them. A kubeconfig is a Config.
var unlistedKinds = []string{"PodSecurityPolicy", "Config"}
