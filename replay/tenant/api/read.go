package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/replay/tenant"
)

// An asker is told only constant words about a failure. Its cause, which may name anything, goes to the server's own output.
var (
	errUnauthorized = apierrors.NewUnauthorized("ask through the Kubernetes API server")
	errTooMany      = apierrors.NewTooManyRequests("you are asking for too many explanations; try again soon", 1)
	errBusy         = apierrors.NewTooManyRequests("the server is busy; try again soon", 5)
	errTimeout      = apierrors.NewTimeoutError(fmt.Sprintf("the explanation took more than %v", workTimeout), 0)
	errNoCluster    = apierrors.NewServiceUnavailable("the API server could not be asked about your rights or your namespace")
	errNoLog        = apierrors.NewServiceUnavailable("the scheduler's log cannot be read now")
)

// read is one request for an explanation.
type read struct {
	user            user
	namespace, name string
	pod             types.UID // of the pod that was explained
	cause           error     // of a refusal
}

func (s *server) serveRead(w http.ResponseWriter, request *http.Request) {
	began := time.Now()
	r := &read{namespace: request.PathValue("namespace"), name: request.PathValue("name")}
	explanation, refusal := s.answer(request, r)
	s.logRead(r, refusal, request.RemoteAddr, time.Since(began))
	switch {
	case refusal != nil:
		writeStatus(w, refusal)
	case strings.Contains(request.Header.Get("Accept"), "as=Table"):
		writeJSON(w, http.StatusOK, table(explanation))
	default:
		writeJSON(w, http.StatusOK, explanation)
	}
}

func (s *server) logRead(r *read, refusal *apierrors.StatusError, remote string, took time.Duration) {
	const longestName = 253
	logger := s.Logger.With("user", r.user.name, "groups", r.user.groups,
		"namespace", r.namespace[:min(len(r.namespace), longestName)], "name", r.name[:min(len(r.name), longestName)])
	if refusal == nil {
		logger.Info("read", "status", http.StatusOK, "podUID", r.pod, "remote", remote, "took", took)
		return
	}
	cause := cmp.Or(r.cause, error(refusal))
	logger.Info("read", "status", refusal.Status().Code, "err", cause.Error(), "remote", remote, "took", took)
}

func (s *server) answer(request *http.Request, r *read) (*tenant.Explanation, *apierrors.StatusError) {
	r.user, r.cause = s.proxy.Load().authenticate(request)
	if r.cause != nil {
		return nil, errUnauthorized
	}
	if request.Method != http.MethodGet || r.name == "" {
		return nil, apierrors.NewMethodNotSupported(groupResource, "anything but get with a pod's name")
	}
	asker := s.limits.asker(r.user.name)
	admitted := asker.admit(time.Now())
	if !admitted {
		return nil, errTooMany
	}
	defer asker.leave()

	waiting, cancel := context.WithTimeout(request.Context(), waitTimeout)
	defer cancel()
	refusal := s.authorize(waiting, r)
	if refusal != nil {
		return nil, refusal
	}
	namespace, err := s.Client.CoreV1().Namespaces().Get(waiting, r.namespace, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, r.notFound()
	}
	if err != nil {
		return nil, r.because(err, errNoCluster)
	}
	release, err := s.limits.takeTurn(waiting, asker, r.namespace)
	if err != nil {
		return nil, r.because(err, errBusy)
	}
	explanation, err := s.explainInTime(request.Context(), release, tenant.Question{
		Namespace: tenant.Namespace{Name: namespace.Name, UID: namespace.UID, Created: namespace.CreationTimestamp.Time},
		Pod:       r.name, Node: request.URL.Query().Get("node"),
	})
	switch {
	case errors.Is(err, tenant.ErrNotFound):
		return nil, r.notFound()
	case errors.Is(err, context.DeadlineExceeded):
		return nil, r.because(err, errTimeout)
	case err != nil:
		return nil, r.because(err, errNoLog)
	}
	r.pod = explanation.UID
	explanation.TypeMeta = metav1.TypeMeta{APIVersion: groupVersion, Kind: kind}
	return explanation, nil
}

func (r *read) because(cause error, refusal *apierrors.StatusError) *apierrors.StatusError {
	r.cause = cause
	return refusal
}

func (r *read) notFound() *apierrors.StatusError {
	refusal := apierrors.NewNotFound(groupResource, r.name)
	refusal.ErrStatus.Message = fmt.Sprintf("the scheduler's log has no pod %q in the namespace %q", r.name, r.namespace)
	return refusal
}

// authorize repeats the API server's own check, because its certificate may be shared with a proxy that makes none.
func (s *server) authorize(ctx context.Context, r *read) *apierrors.StatusError {
	review, err := s.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User: r.user.name, UID: r.user.uid, Groups: r.user.groups, Extra: r.user.extra,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: "get", Group: Group, Version: Version, Resource: Resource, Namespace: r.namespace, Name: r.name,
			},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return r.because(err, errNoCluster)
	}
	if !review.Status.Allowed {
		return apierrors.NewForbidden(groupResource, r.name, errors.Newf("user %q may not get it in the namespace %q", r.user.name, r.namespace))
	}
	return nil
}

// explainInTime returns at the deadline even if a plugin runs on. The turn is released only when the work has really ended.
func (s *server) explainInTime(ctx context.Context, release func(), q tenant.Question) (*tenant.Explanation, error) {
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	type result struct {
		explanation *tenant.Explanation
		err         error
	}
	done := make(chan result, 1)
	go func() {
		defer release()
		explanation, err := s.explain(ctx, q)
		done <- result{explanation: explanation, err: err}
	}()
	select {
	case r := <-done:
		return r.explanation, r.err
	case <-ctx.Done():
		return nil, errors.WithStack(ctx.Err())
	}
}

func (s *server) explain(ctx context.Context, q tenant.Question) (explanation *tenant.Explanation, err error) {
	defer func() {
		cause := recover()
		if cause != nil { // one tenant's pod must not take discovery away from everyone
			err = errors.Newf("panic: %v", cause)
		}
	}()
	src, err := s.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	explanation, err = tenant.Explain(ctx, src.Log, s.Core, q)
	if err != nil && !errors.Is(err, tenant.ErrNotFound) {
		// Retention may have overtaken the read. source.Ask would ask retention to wait, which no tenant may make it do.
		explanation, err = tenant.Explain(ctx, src.Log, s.Core, q)
	}
	if err == nil && !src.Live() {
		explanation.Answer = append(explanation.Answer, "The scheduler is not running, so this may be out of date.")
	}
	return explanation, err
}
