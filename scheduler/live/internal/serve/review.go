package serve

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"
)

const (
	// accessLife is how long a revoked token or role may still be honoured.
	accessLife      = 10 * time.Second
	maxCachedTokens = 1024
	reviewTimeout   = 10 * time.Second
)

// Reviewer asks the API server whose a token is, and whether they may get a path. controller-runtime has a filter that
// does the same, but it would link all of k8s.io/apiserver into the program.
type Reviewer struct {
	client  kubernetes.Interface
	logger  *slog.Logger
	results *cache.LRUExpireCache
}

// access is the outcome of a review, as an HTTP status and the text of a refusal.
type access struct {
	status int
	reason string
}

var unauthorized = access{status: http.StatusUnauthorized, reason: "this route needs a bearer token that the API server accepts"}

// NewReviewer needs the right to create TokenReviews and SubjectAccessReviews.
func NewReviewer(client kubernetes.Interface, logger *slog.Logger) *Reviewer {
	return &Reviewer{client: client, logger: logger, results: cache.NewLRUExpireCache(maxCachedTokens)}
}

func (r *Reviewer) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		result := r.check(request)
		if result.status == http.StatusOK {
			next.ServeHTTP(w, request)
			return
		}
		if result.status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		http.Error(w, result.reason, result.status)
	})
}

func (r *Reviewer) check(request *http.Request) access {
	scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	if !strings.EqualFold(scheme, "bearer") || token == "" {
		return unauthorized
	}
	key := sha256.Sum256([]byte(token + "\n" + request.URL.Path)) // no header holds a line break
	cached, _ := r.results.Get(key)
	if result, ok := cached.(access); ok {
		return result
	}
	result, err := r.review(request.Context(), token, request.URL.Path)
	if err != nil {
		r.logger.Warn("a token could not be checked", "err", err.Error())
		return access{status: http.StatusServiceUnavailable, reason: "the API server could not be asked about the token"}
	}
	r.results.Add(key, result, accessLife)
	return result
}

func (r *Reviewer) review(ctx context.Context, token, path string) (access, error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	who, err := r.client.AuthenticationV1().TokenReviews().Create(ctx,
		&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	if err != nil || !who.Status.Authenticated {
		return unauthorized, errors.WithStack(err)
	}
	user := who.Status.User
	ask := authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		NonResourceAttributes: &authorizationv1.NonResourceAttributes{Path: path, Verb: "get"},
	}
	for key, values := range user.Extra {
		ask.Extra[key] = authorizationv1.ExtraValue(values)
	}
	may, err := r.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: ask}, metav1.CreateOptions{})
	if err != nil || !may.Status.Allowed {
		return access{status: http.StatusForbidden, reason: fmt.Sprintf("user %q may not get the path %q", user.Username, path)}, errors.WithStack(err)
	}
	return access{status: http.StatusOK}, nil
}
