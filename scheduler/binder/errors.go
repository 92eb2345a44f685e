package binder

import (
	"net/http"
	"regexp"

	"github.com/cockroachdb/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxWebhookText bounds a webhook's own words, which go into the log and onto the pod.
const maxWebhookText = 1024

// The API server has no field that says "admission refused this", so its texts are matched. Each is anchored at
// its start, where no object's content can appear. Tests on a real API server pin them, in test/isolation.
var (
	callFailed    = regexp.MustCompile(`^failed calling webhook "([^"]+)"`)
	webhookDenied = regexp.MustCompile(`^admission webhook "([^"]+)" denied the request`)
	policyDenied  = regexp.MustCompile(`^\S+ "[^"]+" is forbidden: ValidatingAdmissionPolicy '([^']+)' `)
)

// admissionError is a refusal by an admission webhook or policy. Admission runs before storage, so the request wrote
// nothing. The error drops the status code, because a webhook chooses its own, and its 404 or 409 says nothing about
// the object.
type admissionError struct {
	webhook string
	text    string
}

func (e *admissionError) Error() string { return e.text }

// recognizeAdmission replaces the API server's report of a refusal by admission with an admissionError.
func recognizeAdmission(err error) error {
	var reply apierrors.APIStatus
	if !errors.As(err, &reply) {
		return err
	}
	status := reply.Status()
	webhook := refusingWebhook(&status)
	if webhook == "" {
		return err
	}
	return &admissionError{webhook: webhook, text: truncate(status.Message, maxWebhookText)}
}

// refusingWebhook returns the name of the webhook or policy that a status blames, or "".
func refusingWebhook(status *metav1.Status) string {
	if match := webhookDenied.FindStringSubmatch(status.Message); match != nil {
		return match[1]
	}
	if match := policyDenied.FindStringSubmatch(status.Message); match != nil {
		return match[1]
	}
	if status.Code != http.StatusInternalServerError || status.Details == nil || len(status.Details.Causes) == 0 {
		return ""
	}
	if match := callFailed.FindStringSubmatch(status.Details.Causes[0].Message); match != nil {
		return match[1]
	}
	return ""
}

// admissionIn returns the refusal by admission that is behind an error, or nil.
func admissionIn(err error) *admissionError {
	var refused *admissionError
	if errors.As(err, &refused) {
		return refused
	}
	return nil
}

// errPermanent marks an error that did not come from a request, and that a retry will not cure.
var errPermanent = errors.New("refused")

func permanent(err error) error { return errors.Mark(err, errPermanent) }

// definite reports whether an error proves that the request changed nothing. A binding's conflict
// is the exception, which sendBinding handles: the API server also reports a timeout of etcd so.
func definite(err error) bool {
	if errors.Is(err, errPermanent) || admissionIn(err) != nil {
		return true
	}
	var reply apierrors.APIStatus
	if !errors.As(err, &reply) {
		return false
	}
	switch code := reply.Status().Code; code {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return false
	case http.StatusUnauthorized:
		return false // credentials come back, so this is waited out like an outage
	default:
		return code >= 400 && code < 500
	}
}
