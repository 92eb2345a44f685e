package binder

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1alpha3 "k8s.io/api/scheduling/v1alpha3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/eventlog"
)

// GroupRef names the object of a group of pods. The zero value is no group.
type GroupRef struct {
	eventlog.GroupKey
	UID types.UID
}

func (g GroupRef) ref() eventlog.Ref { return eventlog.Ref{Key: g.Key, UID: g.UID} }

// GroupCondition is a condition of a PodGroup of Kubernetes or of Volcano.
type GroupCondition struct {
	Type    string
	Status  corev1.ConditionStatus
	Reason  string
	Message string
	// Transition means that the group does not have this type with this status yet.
	Transition bool
}

// GroupStatus is what to write to a group. Kubernetes' own keeps its other conditions, and Volcano's does not.
type GroupStatus struct {
	Group      GroupRef
	Generation int64
	Priority   int32
	// Routine means that it says only what the group's pods show already, so that nothing waits for it.
	Routine    bool
	Phase      string // of a Volcano group; "" leaves it as it is
	Conditions []GroupCondition
}

// groupWrite is the write of one group's status. It carries no version, since the writer sees what the group shows,
// and has it written again if that is wrong.
type groupWrite struct {
	status GroupStatus
	newer  *GroupStatus // to be written instead, or afterwards if the task is running
}

// WriteGroup queues a group's status, in the place of any that still waits.
func (b *Binder) WriteGroup(status GroupStatus) {
	if b.options.PatchGroup == nil {
		return
	}
	if t := b.groups[status.Group.GroupKey]; t != nil {
		t.group.newer = &status
		return
	}
	t := &Task{options: &b.options, group: &groupWrite{status: status}, pod: status.Group.ref(), lane: laneConditions, priority: status.Priority}
	if status.Routine {
		t.lane = laneRoutine
	}
	b.groups[status.Group.GroupKey] = t
	b.enqueue(t)
}

func (w *groupWrite) takeNewer() {
	if w.newer != nil {
		w.status = *w.newer
		w.newer = nil
	}
}

func (b *Binder) closeGroupWrite(w *groupWrite) {
	delete(b.groups, w.status.Group.GroupKey)
	if w.newer != nil {
		b.WriteGroup(*w.newer)
	}
}

func (t *Task) writeGroup(ctx context.Context) {
	status := &t.group.status
	patch, err := status.patch(t.now)
	if err != nil {
		t.finishOrRetry(permanent(err))
		return
	}
	t.finishOrRetry(t.write(ctx, func(ctx context.Context) error { return t.options.PatchGroup(ctx, status.Group.GroupKey, patch) }))
}

func (s *GroupStatus) patch(now time.Time) ([]byte, error) {
	var patch struct {
		Metadata metadata `json:"metadata"`
		Status   struct {
			Phase      string      `json:"phase,omitempty"`
			Conditions []condition `json:"conditions"`
		} `json:"status"`
	}
	patch.Metadata = preconditions(s.Group.UID, "")
	patch.Status.Phase = s.Phase
	builtIn := s.Group.Kind == eventlog.KindPodGroup
	for _, c := range s.Conditions {
		written := condition{Type: corev1.PodConditionType(c.Type), Status: c.Status, Reason: c.Reason, Message: c.Message}
		if builtIn {
			written.ObservedGeneration = s.Generation
		}
		if c.Transition || !builtIn {
			written.LastTransitionTime = &metav1.Time{Time: now}
		}
		patch.Status.Conditions = append(patch.Status.Conditions, written)
	}
	return json.Marshal(patch)
}

// GroupPatcher sends a patch of a group's status: a strategic one for Kubernetes' own, and a merge patch for Volcano's.
type GroupPatcher func(ctx context.Context, group eventlog.GroupKey, patch []byte) error

// NewGroupPatcher returns nil for a fake clientset, which cannot reach a custom resource.
func NewGroupPatcher(clientset kubernetes.Interface) GroupPatcher {
	client, _ := clientset.CoreV1().RESTClient().(*rest.RESTClient)
	if client == nil {
		return nil
	}
	return func(ctx context.Context, group eventlog.GroupKey, patch []byte) error {
		resource := group.Kind.Resource()
		send := func(kind types.PatchType, version string, subresource ...string) error {
			request := client.Patch(kind).AbsPath("apis", resource.Group, version).SetHeader("Accept", runtime.ContentTypeJSON)
			request = request.Namespace(group.Namespace).Resource(resource.Resource).Name(group.Name).SubResource(subresource...)
			return request.Body(patch).Do(ctx).Error()
		}
		if group.Kind == eventlog.KindVolcanoPodGroup {
			return send(types.MergePatchType, resource.Version) // it has no status subresource
		}
		err := send(types.StrategicMergePatchType, resource.Version, "status")
		if apierrors.IsNotFound(err) {
			return send(types.StrategicMergePatchType, schedulingv1alpha3.SchemeGroupVersion.Version, "status")
		}
		return err
	}
}
