package api

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/cockroachdb/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/replay/tenant"
)

// The names of the API.
const (
	Group    = "berth-scheduler.github.io"
	Version  = "v1alpha1"
	Resource = "explanations"

	kind         = "Explanation"
	groupVersion = Group + "/" + Version
	root         = "/apis/" + groupVersion
)

var groupResource = schema.GroupResource{Group: Group, Resource: Resource}

// discovery has no verb but get, so that no controller tries to list, watch or delete explanations.
var discovery = metav1.APIResourceList{
	TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
	GroupVersion: groupVersion,
	APIResources: []metav1.APIResource{{Name: Resource, SingularName: "explanation", Kind: kind, Namespaced: true, Verbs: metav1.Verbs{"get"}}},
}

// table is what kubectl get prints without -o.
func table(e *tenant.Explanation) metav1.Table {
	object := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadata"}, ObjectMeta: e.ObjectMeta}
	return metav1.Table{
		TypeMeta:          metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "Table"},
		ColumnDefinitions: []metav1.TableColumnDefinition{{Name: "Name", Type: "string", Format: "name"}, {Name: "Fate", Type: "string"}, {Name: "Answer", Type: "string"}},
		Rows:              []metav1.TableRow{{Cells: []any{e.Name, e.Fate, strings.Join(e.Answer, " ")}, Object: runtime.RawExtension{Object: object}}},
	}
}

// Get asks a cluster for an explanation. pod and node are as in a tenant.Question.
func Get(ctx context.Context, client rest.Interface, namespace, pod, node string) (*tenant.Explanation, error) {
	request := client.Get().AbsPath(root).Namespace(namespace).Resource(Resource).Name(pod).SetHeader("Accept", runtime.ContentTypeJSON)
	if node != "" {
		request.Param("node", node)
	}
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, withHint(ctx, client, err)
	}
	body, _ := result.Raw() // its error is the one above
	var explanation tenant.Explanation
	err := json.Unmarshal(body, &explanation)
	return &explanation, errors.Wrap(err, "reading the explanation")
}

// withHint tells a missing API from a missing pod or right. Without the API there is no role either, so the refusal may be either.
func withHint(ctx context.Context, client rest.Interface, err error) error {
	if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return errors.WithStack(err)
	}
	served := client.Get().AbsPath(root).Do(ctx).Error()
	switch {
	case apierrors.IsNotFound(served):
		return errors.WithHint(errors.Newf("this cluster does not serve %s", groupResource),
			"An administrator can turn that on with the chart's value tenants.enabled. To read a log yourself, give --from.")
	case apierrors.IsForbidden(err):
		return errors.WithHint(err, "You need the role view in that namespace. To choose another, give -n.")
	}
	return errors.WithStack(err)
}
