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
	// rulingLife is how long a revoked token or role may still be honoured.
	rulingLife    = 10 * time.Second
	maxRulings    = 1024
	reviewTimeout = 10 * time.Second
)

// Reviewer asks the API server who bears a token, and whether they may get a path.
type Reviewer struct {
	client  kubernetes.Interface
	logger  *slog.Logger
	rulings *cache.LRUExpireCache
}

type ruling struct {
	status int
	reason string
}

var unauthorized = ruling{http.StatusUnauthorized, "this route needs a bearer token that the API server accepts"}

// NewReviewer needs the right to create TokenReviews and SubjectAccessReviews.
func NewReviewer(client kubernetes.Interface, logger *slog.Logger) *Reviewer {
	return &Reviewer{client: client, logger: logger, rulings: cache.NewLRUExpireCache(maxRulings)}
}

func (r *Reviewer) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch ruled := r.rule(request); ruled.status {
		case http.StatusOK:
			next.ServeHTTP(w, request)
		case http.StatusUnauthorized:
			w.Header().Set("WWW-Authenticate", "Bearer")
			fallthrough
		default:
			http.Error(w, ruled.reason, ruled.status)
		}
	})
}

func (r *Reviewer) rule(request *http.Request) ruling {
	scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "bearer") || token == "" {
		return unauthorized
	}
	key := sha256.Sum256([]byte(token + "\n" + request.URL.Path)) // no header holds a line break
	cached, _ := r.rulings.Get(key)
	if ruled, ok := cached.(ruling); ok {
		return ruled
	}
	ruled, err := r.review(request.Context(), token, request.URL.Path)
	if err != nil {
		r.logger.Warn("a token could not be checked", "err", err.Error())
		return ruling{http.StatusServiceUnavailable, "the API server could not be asked about the token"}
	}
	r.rulings.Add(key, ruled, rulingLife)
	return ruled
}

func (r *Reviewer) review(ctx context.Context, token, path string) (ruling, error) {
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
		return ruling{http.StatusForbidden, fmt.Sprintf("user %q may not get the path %q", user.Username, path)}, errors.WithStack(err)
	}
	return ruling{status: http.StatusOK}, nil
}
