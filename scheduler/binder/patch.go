package binder

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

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
	Annotations     map[string]*string `json:"annotations,omitempty"` // a nil value removes the annotation
	Finalizers      []string           `json:"finalizers,omitempty"`
}

// metadataPatch changes nothing but an object's metadata.
type metadataPatch struct {
	Metadata metadata `json:"metadata"`
}

func preconditions(uid types.UID, version string) metadata {
	return metadata{UID: uid, ResourceVersion: version}
}

func (m metadata) annotate(key, value string) metadata {
	m.Annotations = map[string]*string{key: &value}
	return m
}

func (m metadata) remove(key string) metadata {
	m.Annotations = map[string]*string{key: nil}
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

// conditionFor completes a condition for a patch of the pod. It sets lastTransitionTime only if the status changes.
func conditionFor(pod *corev1.Pod, now time.Time, c condition) []condition {
	c.ObservedGeneration = pod.Generation
	c.LastTransitionTime = &metav1.Time{Time: now}
	for _, current := range pod.Status.Conditions {
		if current.Type == c.Type && current.Status == c.Status {
			c.LastTransitionTime = nil
		}
	}
	return []condition{c}
}

// pendingPatch says why this version of a pod has no node.
func pendingPatch(pod *corev1.Pod, now time.Time, reason, message, nominated string) podPatch {
	c := condition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: message}
	return podPatch{
		Metadata: preconditions(pod.UID, pod.ResourceVersion),
		Status:   &statusPatch{Conditions: conditionFor(pod, now, c), Nominated: &nominated},
	}
}

// patchFunc and getFunc are the methods of a typed client.
type (
	patchFunc[T any] func(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (*T, error)
	getFunc[T any]   func(context.Context, string, metav1.GetOptions) (*T, error)
)

func patchWith[T, P any](ctx context.Context, t *Task, send patchFunc[T], name string,
	kind types.PatchType, patch P, subresource ...string,
) (*T, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, permanent(err)
	}
	var object *T
	err = t.write(ctx, func(ctx context.Context) (err error) {
		object, err = send(ctx, name, kind, body, metav1.PatchOptions{}, subresource...)
		return err
	})
	return object, err
}

func getWith[T any](ctx context.Context, t *Task, get getFunc[T], name string) (*T, error) {
	var object *T
	err := t.read(ctx, func(ctx context.Context) (err error) {
		object, err = get(ctx, name, metav1.GetOptions{})
		return err
	})
	return object, err
}

func (t *Task) patchPod(ctx context.Context, key eventlog.Key, patch podPatch) (*corev1.Pod, error) {
	return patchStatus(ctx, t, key, patch)
}

func patchStatus[P any](ctx context.Context, t *Task, key eventlog.Key, patch P) (*corev1.Pod, error) {
	return patchWith(ctx, t, t.options.Client.CoreV1().Pods(key.Namespace).Patch, key.Name, types.StrategicMergePatchType, patch, "status")
}

// getPod returns nil if the pod is gone, or another with the same name has taken its place.
func (t *Task) getPod(ctx context.Context, ref eventlog.Ref) (*corev1.Pod, error) {
	pod, err := getWith(ctx, t, t.options.Client.CoreV1().Pods(ref.Namespace).Get, ref.Name)
	if apierrors.IsNotFound(err) || err == nil && pod.UID != ref.UID {
		return nil, nil //nolint:nilnil // gone is an answer
	}
	return pod, err
}

// getOwnPod reads the order's pod, and keeps it in t.seen.
func (t *Task) getOwnPod(ctx context.Context) (*corev1.Pod, error) {
	pod, err := t.getPod(ctx, t.pod)
	if err == nil {
		t.seen = pod
	}
	return pod, err
}
