package isolation

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/errors"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const (
	// guarded is the namespace that the webhooks of these tests cover.
	guarded     = "guarded"
	webhookName = "guard.example.com"
)

// review is what a webhook does with a request: nil admits it. ctx ends when the API server stops waiting, or the webhook is removed.
type review func(ctx context.Context, request *admissionv1.AdmissionRequest) *metav1.Status

func admitting(context.Context, *admissionv1.AdmissionRequest) *metav1.Status { return nil }

func hanging(ctx context.Context, _ *admissionv1.AdmissionRequest) *metav1.Status {
	<-ctx.Done()
	return &metav1.Status{Message: "too late"}
}

func denying(code int32) review {
	return func(context.Context, *admissionv1.AdmissionRequest) *metav1.Status {
		return &metav1.Status{Code: code, Message: "not today"}
	}
}

// editing gives the pod a new value in its "annotations" or "labels" before it admits the request.
func editing(c *cluster.Cluster, field string) review {
	return func(ctx context.Context, request *admissionv1.AdmissionRequest) *metav1.Status {
		patch := fmt.Sprintf(`{"metadata":{%q:{"example.com/admitted":%q}}}`, field, request.UID)
		_, err := c.Client.CoreV1().Pods(request.Namespace).Patch(ctx, request.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		if err != nil {
			return &metav1.Status{Message: err.Error()}
		}
		return nil
	}
}

// webhookOptions describe a fail-closed webhook on the namespace guarded.
type webhookOptions struct {
	resources      []string
	review         review // nil for a webhook that is dead: nothing listens at its address
	timeoutSeconds int32  // 0 for the API server's 10
}

// webhook is served by the test, on loopback.
type webhook struct {
	calls atomic.Int32
	// remove returns once the API server no longer calls it.
	remove func()
}

// installWebhook returns once the API server calls the webhook. It is removed at the end of the test at the latest.
func installWebhook(t testing.TB, c *cluster.Cluster, options webhookOptions) *webhook {
	t.Helper()
	hook := &webhook{}
	life, end := context.WithCancel(context.Background())
	mux := http.NewServeMux()
	mux.Handle("/sentinel", serveReview(life, denying(http.StatusForbidden)))
	mux.Handle("/guard", serveReview(life, func(ctx context.Context, request *admissionv1.AdmissionRequest) *metav1.Status {
		hook.calls.Add(1)
		return options.review(ctx, request)
	}))
	server := httptest.NewUnstartedServer(mux)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // the API server drops connections that it dialled and did not need
	server.StartTLS()

	guard := registration(server, webhookName, server.URL+"/guard", options.resources)
	if options.review == nil {
		guard.ClientConfig.URL = new("https://" + c.FreeAddr())
	}
	if options.timeoutSeconds != 0 {
		guard.TimeoutSeconds = &options.timeoutSeconds
	}
	// The API server loads a configuration whole, so the sentinel's refusal shows that the other webhook is in force too.
	sentinel := registration(server, "sentinel.example.com", server.URL+"/sentinel", []string{"podtemplates"})
	configurations := c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	created, err := configurations.Create(t.Context(), &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "guard-"}, Webhooks: []registrationv1.ValidatingWebhook{guard, sentinel},
	}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	hook.remove = func() {
		if life.Err() != nil {
			return
		}
		if err := configurations.Delete(context.Background(), created.Name, metav1.DeleteOptions{}); err != nil {
			t.Error(err)
		}
		awaitSentinel(t, c, false)
		end()
		server.Close()
	}
	t.Cleanup(hook.remove)
	awaitSentinel(t, c, true)
	return hook
}

func registration(server *httptest.Server, name, url string, resources []string) registrationv1.ValidatingWebhook {
	return registrationv1.ValidatingWebhook{
		Name:                    name,
		AdmissionReviewVersions: []string{"v1"},
		SideEffects:             new(registrationv1.SideEffectClassNone),
		FailurePolicy:           new(registrationv1.Fail),
		NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: guarded}},
		ClientConfig: registrationv1.WebhookClientConfig{
			URL: &url, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.OperationAll},
			Rule:       registrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: resources},
		}},
	}
}

func serveReview(life context.Context, decide review) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var message admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		stop := context.AfterFunc(life, cancel)
		defer stop()
		refusal := decide(ctx, message.Request)
		message.Response = &admissionv1.AdmissionResponse{UID: message.Request.UID, Allowed: refusal == nil, Result: refusal}
		message.Request = nil
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(&message)
	}
}

func awaitSentinel(t testing.TB, c *cluster.Cluster, refuses bool) {
	t.Helper()
	template := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Name: "sentinel"}, Template: corev1.PodTemplateSpec{Spec: cluster.Pod("p", "", "").Spec}}
	err := cluster.Poll(context.Background(), func() error {
		_, err := c.Client.CoreV1().PodTemplates(guarded).Create(context.Background(), template, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if (err != nil) != refuses {
			return errors.Newf("the sentinel's answer is %v", err)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// awaitCalls waits until the webhook has been called that often.
func (h *webhook) awaitCalls(c *cluster.Cluster, least int32) {
	c.Eventually(func() error {
		if calls := h.calls.Load(); calls < least {
			return errors.Newf("the webhook has had %d calls of %d", calls, least)
		}
		return nil
	})
}
