package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
)

// policy lets the page load its own files and nothing else. Trusted Types make the browser refuse
// every way of turning a string into markup.
var policy = "default-src 'none'; script-src 'self' " + scriptSource(addSlash) + "; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Access says who may read the log through the page.
type Access struct {
	// Token must come with every request for data, as a bearer token. Without one, nobody may read.
	Token string
	// Hosts are the names, besides localhost, by which the page may be reached.
	Hosts []string
}

// guard turns away a request for a name that is not ours, which is how another site would reach a loopback port.
func (a Access) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		if host := hostName(r.Host); !a.knows(host) {
			fail(w, r, withStatus(http.StatusMisdirectedRequest, errors.WithHint(errors.Newf("this page is not served as %q", host),
				"If that name is yours, give it to berth ui with --allow-host.")))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (a Access) knows(host string) bool {
	if host == "localhost" || slices.ContainsFunc(a.Hosts, func(allowed string) bool { return hostName(allowed) == host }) {
		return host != ""
	}
	_, err := netip.ParseAddr(host)
	return err == nil
}

// hostName drops the port, which a forward or a proxy may change.
func hostName(authority string) string {
	if host, _, err := net.SplitHostPort(authority); err == nil {
		authority = host
	}
	return strings.ToLower(strings.TrimSuffix(strings.Trim(authority, "[]"), "."))
}

func (a Access) authorize(next http.Handler) http.Handler {
	want := sha256.Sum256([]byte(a.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(token))
		switch site := r.Header.Get("Sec-Fetch-Site"); {
		case site == "cross-site" || site == "same-site":
			fail(w, r, withStatus(http.StatusForbidden, errors.New("another site's page may not ask")))
		case token == "" || !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1:
			w.Header().Set("WWW-Authenticate", `Bearer realm="berth"`)
			fail(w, r, withStatus(http.StatusUnauthorized, errors.WithHint(errors.New("the token is missing or wrong"),
				"Send the token in the link that berth ui printed, or in its --token-file, as: Authorization: Bearer TOKEN")))
		default:
			next.ServeHTTP(w, r)
		}
	})
}
