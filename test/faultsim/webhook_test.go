package faultsim

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"
)

const (
	// guarded is the namespace that the webhook covers. An object is in it if its name begins so.
	guarded     = "guarded"
	webhookName = "guard.example.com"
	// webhookTimeout is how long the API server waits for a webhook that hangs.
	webhookTimeout = 7 * time.Second
)

func namespaceOf(name string) string {
	if strings.HasPrefix(name, guarded) {
		return guarded
	}
	return metav1.NamespaceDefault
}

// manner is what a webhook does with a request.
type manner string

const (
	isDead    manner = "is dead"
	denies    manner = "denies"
	hangs     manner = "hangs"
	annotates manner = "annotates"
	relabels  manner = "relabels"
)

// The writes that a webhook can cover, as "verb resource/subresource".
const (
	bindings       = "create pods/binding"
	statusWrites   = "patch pods/status"
	deletions      = "delete pods/"
	events         = "create events/"
	volumeClaims   = "patch persistentvolumeclaims/"
	deviceClaims   = "patch resourceclaims/"
	deviceStatuses = "patch resourceclaims/status"
)

// webhook is a fail-closed admission webhook. Its errors have the texts that test/isolation pins on a real API server.
type webhook struct {
	manner manner
	writes []string
	active bool
}

func writeOf(action clienttesting.Action) string {
	return action.GetVerb() + " " + action.GetResource().Resource + "/" + action.GetSubresource()
}

func (h *webhook) covers(action clienttesting.Action) bool {
	return h.active && action.GetNamespace() == guarded && slices.Contains(h.writes, writeOf(action))
}

func (h *webhook) mutates() bool { return h.manner == annotates || h.manner == relabels }

var errWebhookUnreachable = apierrors.NewInternalError(errors.Newf("failed calling webhook %q: failed to call webhook", webhookName))

// admit runs before storage, as in the API server.
func (w *world) admit(action clienttesting.Action) error {
	if !w.webhook.covers(action) {
		return nil
	}
	w.tally["writes to a webhook that "+string(w.webhook.manner)]++
	pod := find[*corev1.Pod](w.server, nameIn(action))
	switch {
	case w.webhook.manner == denies:
		// A webhook chooses its own code, and so can look like a conflict, a missing pod or an outage.
		codes := []int32{http.StatusForbidden, http.StatusNotFound, http.StatusConflict, http.StatusServiceUnavailable}
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: codes[w.IntN(len(codes))], Message: `admission webhook "` + webhookName + `" denied the request: no`,
		}}
	case !w.webhook.mutates():
		return errWebhookUnreachable
	case pod == nil:
	case w.webhook.manner == annotates:
		w.annotate(pod)
	default:
		edit(w.server, pod, func(pod *corev1.Pod) { pod.Labels = map[string]string{"admitted": w.now.String()} })
	}
	return nil
}

// unrecorded is an annotation that the log does not keep.
const unrecorded = "example.com/seen"

func (w *world) annotate(pod *corev1.Pod) {
	edit(w.server, pod, func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, unrecorded, w.now.String()) })
}
