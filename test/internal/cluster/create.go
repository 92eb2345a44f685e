package cluster

import (
	"bufio"
	"context"
	"io"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"
)

var clusterWide = sets.New("Node", "Namespace", "PersistentVolume", "StorageClass", "CSINode", "CSIDriver", "VolumeAttachment",
	"PriorityClass", "RuntimeClass", "DeviceClass", "ResourceSlice", "DeviceTaintRule", "ClusterRole", "ClusterRoleBinding", "FlowSchema")

// Admission reads caches, so for a moment it refuses a pod whose class or namespace was just created.
var admissionLag = wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.5, Steps: 14}

// CreateObjects creates typed objects in order, in the default namespace unless they name one.
// It also writes any status that they carry, since no kubelet or controller does. The objects are not changed.
func (cp *ControlPlane) CreateObjects(ctx context.Context, objects ...runtime.Object) error {
	for _, typed := range objects {
		object, err := Unstructured(typed)
		if err != nil {
			return err
		}
		if err := cp.create(ctx, object); err != nil {
			return errors.Wrapf(err, "creating %s %s", object.GetKind(), object.GetName())
		}
	}
	return nil
}

func (cp *ControlPlane) create(ctx context.Context, object *unstructured.Unstructured) error {
	client := cp.resource(object.GroupVersionKind(), object.GetNamespace())
	var created *unstructured.Unstructured
	err := retry.OnError(admissionLag, apierrors.IsForbidden, func() (err error) {
		created, err = client.Create(ctx, object, metav1.CreateOptions{})
		return err
	})
	status, _, _ := unstructured.NestedMap(object.Object, "status")
	// A Node is the one kind whose status survives creation.
	if err != nil || isZero(status) || object.GetKind() == "Node" {
		return errors.WithStack(err)
	}
	patch, err := (&unstructured.Unstructured{Object: map[string]any{"status": status}}).MarshalJSON()
	if err != nil {
		return errors.WithStack(err)
	}
	_, err = client.Patch(ctx, created.GetName(), mergePatch, patch, metav1.PatchOptions{}, "status")
	return errors.Wrap(err, "writing its status")
}

func isZero(value any) bool {
	fields, isMap := value.(map[string]any)
	for _, field := range fields {
		if !isZero(field) {
			return false
		}
	}
	return isMap || value == nil || value == int64(0) || value == "" || value == false
}

func (cp *ControlPlane) resource(kind schema.GroupVersionKind, namespace string) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	if clusterWide.Has(kind.Kind) {
		return cp.Dynamic.Resource(plural)
	}
	if namespace == "" {
		namespace = metav1.NamespaceDefault
	}
	return cp.Dynamic.Resource(plural).Namespace(namespace)
}

// Unstructured returns a typed object as a manifest holds it, with apiVersion and kind.
func Unstructured(typed runtime.Object) (*unstructured.Unstructured, error) {
	kinds, _, err := scheme.Scheme.ObjectKinds(typed)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	object := &unstructured.Unstructured{Object: fields}
	object.SetGroupVersionKind(kinds[0])
	return object, nil
}

// Decode reads multi-document YAML of built-in kinds. A field that does not exist is an error.
func Decode(manifests string) ([]runtime.Object, error) {
	decoder := serializer.NewCodecFactory(scheme.Scheme, serializer.EnableStrict).UniversalDeserializer()
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifests)))
	var objects []runtime.Object
	for number := 1; ; number++ {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil {
			document, err = yaml.YAMLToJSONStrict(document)
		}
		if err != nil {
			return nil, errors.Wrapf(err, "document %d", number)
		}
		if string(document) == "null" {
			continue
		}
		object, _, err := decoder.Decode(document, nil, nil)
		if err != nil {
			return nil, errors.Wrapf(err, "document %d", number)
		}
		objects = append(objects, object)
	}
}
