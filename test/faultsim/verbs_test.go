package faultsim

import (
	"encoding/json"
	"slices"

	"github.com/cockroachdb/errors"
	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clienttesting "k8s.io/client-go/testing"

	"github.com/berth-scheduler/berth/eventlog"
)

// The model refuses only what kube-apiserver refuses. Like that, it will
// overfill a node and give a device twice; it is for the audit to notice.

func conflict(why string) error {
	return apierrors.NewConflict(schema.GroupResource{}, "", errors.Newf("%s", why))
}

func invalid(path, why string) error {
	return apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{field.Forbidden(field.NewPath(path), why)})
}

func nameIn(action clienttesting.Action) string {
	if create, ok := action.(clienttesting.CreateActionImpl); ok {
		return create.Object.(metav1.Object).GetName()
	}
	return action.(interface{ GetName() string }).GetName()
}

func (s *server) serve(action clienttesting.Action) (runtime.Object, error) {
	kinds := s.world.kinds()
	i := slices.IndexFunc(kinds, func(kind eventlog.Kind) bool { return kind.Resource() == action.GetResource() })
	if i < 0 {
		return action.(clienttesting.CreateAction).GetObject(), nil // an Event
	}
	kind := kinds[i]
	object := s.objects[kind][eventlog.Key{Namespace: action.GetNamespace(), Name: nameIn(action)}]
	if object == nil {
		return nil, apierrors.NewNotFound(action.GetResource().GroupResource(), nameIn(action))
	}
	var err error
	switch action := action.(type) {
	case clienttesting.CreateActionImpl:
		err = s.bind(object.(*corev1.Pod), action.Object.(*corev1.Binding))
	case clienttesting.DeleteActionImpl:
		err = s.evict(object.(*corev1.Pod), action.DeleteOptions.Preconditions)
	case clienttesting.PatchActionImpl:
		object, err = s.patch(kind, object, &action)
	}
	if err != nil {
		return nil, err
	}
	return object.DeepCopyObject(), nil
}

func (s *server) bind(pod *corev1.Pod, binding *corev1.Binding) error {
	switch {
	case binding.UID != "" && binding.UID != pod.UID, binding.ResourceVersion != "" && binding.ResourceVersion != pod.ResourceVersion:
		return conflict("precondition failed")
	case pod.DeletionTimestamp != nil || pod.Spec.NodeName != "":
		return conflict("the pod is being deleted, or is already assigned")
	}
	s.world.auditBinding(edit(s, pod, func(pod *corev1.Pod) {
		pod.Spec.NodeName, pod.Status.NominatedNodeName = binding.Target.Name, ""
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}}
		for key, value := range binding.Annotations {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value)
		}
	}))
	return nil
}

func (s *server) evict(pod *corev1.Pod, only *metav1.Preconditions) error {
	if only != nil && only.UID != nil && *only.UID != pod.UID {
		return conflict("precondition failed")
	}
	s.world.auditEviction(pod)
	s.deletePod(pod)
	return nil
}

func (s *server) patch(kind eventlog.Kind, old eventlog.Object, action *clienttesting.PatchActionImpl) (eventlog.Object, error) {
	fresh := kind.New()
	s.world.must(applyPatch(old, fresh, action))
	switch {
	case fresh.GetResourceVersion() != old.GetResourceVersion():
		return nil, conflict("the object has been modified")
	case fresh.GetUID() != old.GetUID():
		return nil, invalid("metadata.uid", "field is immutable")
	case equality.Semantic.DeepEqual(old, fresh):
		return old, nil // a write that changes nothing does not move the version
	}
	if claim, ok := fresh.(*resourcev1.ResourceClaim); ok {
		if err := validateClaim(old.(*resourcev1.ResourceClaim).Status, claim.Status); err != nil {
			return nil, err
		}
	}
	s.put(fresh)
	s.world.auditPatch(old, fresh)
	return fresh, nil
}

func applyPatch(old, fresh eventlog.Object, action *clienttesting.PatchActionImpl) error {
	text, err := json.Marshal(old)
	if err != nil {
		return err
	}
	switch action.PatchType {
	case types.StrategicMergePatchType:
		text, err = strategicpatch.StrategicMergePatch(text, action.Patch, old)
	case types.MergePatchType:
		text, err = jsonpatch.MergePatch(text, action.Patch)
	default:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(action.Patch); err == nil {
			text, err = operations.Apply(text)
		}
	}
	if err != nil {
		return errors.Wrapf(err, "applying %s", action.Patch)
	}
	return json.Unmarshal(text, fresh)
}

func validateClaim(old, fresh resourcev1.ResourceClaimStatus) error {
	switch {
	case fresh.Allocation == nil && len(fresh.ReservedFor) > 0:
		return invalid("status.reservedFor", "may not be specified when `allocated` is not set")
	case fresh.Allocation != nil && old.Allocation != nil && !equality.Semantic.DeepEqual(old.Allocation, fresh.Allocation):
		return invalid("status.allocation", "field is immutable")
	}
	return nil
}
