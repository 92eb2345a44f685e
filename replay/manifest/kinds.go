package manifest

import (
	"fmt"
	"strings"

	"github.com/cockroachdb/errors"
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
	kindVolumeClaim   = "PersistentVolumeClaim"
	kindResourceClaim = "ResourceClaim"
	kindReplicaSet    = "ReplicaSet"
	kindDeployment    = "Deployment"
)

type kindInfo struct {
	name, apiVersion string
	namespaced       bool
	empty            func() eventlog.Object
}

// kinds holds the recorded kinds and those that affect them, by lower-case name.
var kinds = func() map[string]kindInfo {
	all := map[string]kindInfo{
		"limitrange": {name: "LimitRange", apiVersion: "v1", namespaced: true, empty: func() eventlog.Object { return &corev1.LimitRange{} }},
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
	info := infoOf(t.Kind)
	version, err := schema.ParseGroupVersion(t.APIVersion)
	switch {
	case t.Kind == "":
		return kindInfo{}, errors.New("kind is missing")
	case info.name == t.Kind && info.apiVersion == t.APIVersion:
		return info, nil
	case info.name == t.Kind && t.APIVersion != "" && isOnlyRecorded(t.Kind):
		return kindInfo{}, nil
	case info.name != "" && !isCustom(version.Group):
		return kindInfo{}, errors.WithHintf(errors.Newf("cannot read kind %q with apiVersion %q", t.Kind, t.APIVersion),
			"Write kind: %s and apiVersion: %s.", info.name, info.apiVersion)
	case t.APIVersion == "":
		return kindInfo{}, errors.New("apiVersion is missing")
	case err != nil:
		return kindInfo{}, errors.Wrap(err, "apiVersion")
	case scheme.Scheme.IsVersionRegistered(version) && !scheme.Scheme.Recognizes(version.WithKind(t.Kind)) && !isRetired(t.Kind):
		return kindInfo{}, errors.Newf("apiVersion %q has no kind %q", t.APIVersion, t.Kind)
	}
	return kindInfo{}, nil
}

// isOnlyRecorded reports whether a kind is read only to be recorded. Skipping such an object changes no answer.
func isOnlyRecorded(name string) bool {
	kind, recorded := eventlog.ParseKind(name)
	return recorded && kind.Optional() && kind != eventlog.KindJob && kind != eventlog.KindDeployment
}

// isCustom reports whether a group may have its own kind with a built-in name, as Knative has Service.
func isCustom(group string) bool {
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

// isRetired reports whether old charts still hold a kind that the client library has dropped.
func isRetired(kind string) bool { return kind == "PodSecurityPolicy" }

func skipNote(t metav1.TypeMeta) string {
	if t.Kind == "DaemonSet" || t.Kind == "CronJob" {
		return fmt.Sprintf("skipped %s: its pods are not made, and count only if they are listed", t.Kind)
	}
	return fmt.Sprintf("skipped %s (%s): Berth has no use for this kind", t.Kind, t.APIVersion)
}
