package cluster

import (
	"context"
	"strings"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const mergePatch = types.MergePatchType

var wiped = map[schema.GroupVersion][]string{
	{Version: "v1"}: {"pods", "nodes", "persistentvolumes", "persistentvolumeclaims", "services", "endpoints",
		"replicationcontrollers", "configmaps", "secrets", "serviceaccounts", "events", "resourcequotas", "limitranges"},
	{Version: "v1", Group: "apps"}:                         {"deployments", "replicasets", "statefulsets", "daemonsets", "controllerrevisions"},
	{Version: "v1", Group: "batch"}:                        {"jobs"},
	{Version: "v1", Group: "coordination.k8s.io"}:          {"leases"},
	{Version: "v1", Group: "flowcontrol.apiserver.k8s.io"}: {"flowschemas"},
	{Version: "v1", Group: "node.k8s.io"}:                  {"runtimeclasses"},
	{Version: "v1", Group: "policy"}:                       {"poddisruptionbudgets"},
	{Version: "v1", Group: "rbac.authorization.k8s.io"}:    {"roles", "rolebindings", "clusterroles", "clusterrolebindings"},
	{Version: "v1", Group: "resource.k8s.io"}:              {"deviceclasses", "devicetaintrules", "resourceclaims", "resourceclaimtemplates", "resourceslices"},
	{Version: "v1", Group: "scheduling.k8s.io"}:            {"priorityclasses"},
	{Version: "v1", Group: "storage.k8s.io"}:               {"storageclasses", "csinodes", "csidrivers", "csistoragecapacities", "volumeattachments"},
}

var builtIn = sets.New("default", "kube-system", "kube-public", "kube-node-lease", "kubernetes", "system-node-critical",
	"system-cluster-critical", "extension-apiserver-authentication", "kube-apiserver-legacy-service-account-token-tracking")

// Wipe removes all that the API server did not create itself, finalizers notwithstanding.
func (cp *ControlPlane) Wipe(ctx context.Context) error {
	var kinds errgroup.Group
	for group, resources := range wiped {
		for _, resource := range resources {
			kinds.Go(func() error { return errors.Wrapf(cp.wipe(ctx, group.WithResource(resource)), "wiping %s", resource) })
		}
	}
	if err := kinds.Wait(); err != nil {
		return errors.WithStack(err)
	}
	return errors.Wrap(cp.wipeNamespaces(ctx), "wiping namespaces")
}

func (cp *ControlPlane) wipe(ctx context.Context, resource schema.GroupVersionResource) error {
	list, err := cp.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: "!kubernetes.io/bootstrapping"})
	if err != nil {
		return unlessGone(err)
	}
	var objects errgroup.Group
	objects.SetLimit(16)
	for _, object := range list.Items {
		identity := object.GetKind() == "Lease" && strings.HasPrefix(object.GetName(), "apiserver-")
		_, ownFlowSchema := object.GetAnnotations()[flowcontrolv1.AutoUpdateAnnotationKey]
		if !builtIn.Has(object.GetName()) && !identity && !ownFlowSchema {
			objects.Go(func() error { return cp.remove(ctx, &object) })
		}
	}
	return errors.WithStack(objects.Wait())
}

func (cp *ControlPlane) remove(ctx context.Context, object *unstructured.Unstructured) error {
	client := cp.resource(object.GroupVersionKind(), object.GetNamespace())
	if len(object.GetFinalizers()) > 0 {
		_, err := client.Patch(ctx, object.GetName(), mergePatch, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		if err != nil {
			return unlessGone(err)
		}
	}
	return unlessGone(client.Delete(ctx, object.GetName(), metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground),
	}))
}

// wipeNamespaces also does the last step of the namespace controller, which is not running.
func (cp *ControlPlane) wipeNamespaces(ctx context.Context) error {
	namespaces := cp.Client.CoreV1().Namespaces()
	list, err := namespaces.List(ctx, metav1.ListOptions{})
	if err != nil {
		return errors.WithStack(err)
	}
	for _, namespace := range list.Items {
		if builtIn.Has(namespace.Name) {
			continue
		}
		namespace.Spec.Finalizers, namespace.ResourceVersion = nil, ""
		if _, err := namespaces.Finalize(ctx, &namespace, metav1.UpdateOptions{}); unlessGone(err) != nil {
			return errors.WithStack(err)
		}
		// The first delete only marks it as terminating.
		for range 2 {
			if err := unlessGone(namespaces.Delete(ctx, namespace.Name, metav1.DeleteOptions{})); err != nil {
				return err
			}
		}
	}
	return nil
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return errors.WithStack(err)
}
