package binder

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
)

// The binder has only trimmed objects, so it patches and never writes one back.

// metadata makes a patch fail unless the object has this UID and, if given, this version.
type metadata struct {
	UID             types.UID          `json:"uid,omitempty"`
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"` // nil removes
}

func guard(uid types.UID, version string) metadata {
	return metadata{UID: uid, ResourceVersion: version}
}

func (m metadata) annotate(key, value string) metadata {
	m.Annotations = map[string]*string{key: &value}
	return m
}

func versionText(version uint64) string {
	if version == 0 {
		return ""
	}
	return strconv.FormatUint(version, 10)
}

func versionOf(object metav1.Object) uint64 {
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return version
}

type podPatch struct {
	Metadata metadata     `json:"metadata"`
	Status   *statusPatch `json:"status,omitempty"`
}

type statusPatch struct {
	Conditions []condition `json:"conditions"`
	Nominated  *string     `json:"nominatedNodeName,omitempty"`
}

type condition struct {
	Type               corev1.PodConditionType `json:"type"`
	Status             corev1.ConditionStatus  `json:"status"`
	Reason             string                  `json:"reason"`
	Message            string                  `json:"message"`
	LastTransitionTime *metav1.Time            `json:"lastTransitionTime,omitempty"`
	ObservedGeneration int64                   `json:"observedGeneration,omitempty"`
}

// conditionFor moves lastTransitionTime only with the status.
func (t *Task) conditionFor(pod *corev1.Pod, c condition) []condition {
	c.ObservedGeneration, c.LastTransitionTime = pod.Generation, &metav1.Time{Time: t.now}
	for _, has := range pod.Status.Conditions {
		if has.Type == c.Type && has.Status == c.Status {
			c.LastTransitionTime = nil
		}
	}
	return []condition{c}
}

func (t *Task) pendingPatch(pod *corev1.Pod, version, reason, message, nominated string) podPatch {
	c := condition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: message}
	return podPatch{guard(t.order.Pod.UID, version), &statusPatch{t.conditionFor(pod, c), &nominated}}
}

func (t *Task) patchPod(ctx context.Context, key eventlog.Key, patch podPatch) (*corev1.Pod, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, refusal(err)
	}
	pod, err := t.options.Client.CoreV1().Pods(key.Namespace).Patch(ctx, key.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{}, "status")
	return pod, errors.WithStack(err)
}

// getPod returns nil if that incarnation of the pod is gone.
func (t *Task) getPod(ctx context.Context, ref eventlog.Ref) (*corev1.Pod, error) {
	pod, err := t.options.Client.CoreV1().Pods(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && pod.UID != ref.UID {
		return nil, nil //nolint:nilnil // gone is an answer
	}
	return pod, errors.WithStack(err)
}
