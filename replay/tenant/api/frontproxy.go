package api

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/errors"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-scheduler/berth/replay/lists"
)

const authenticationConfigMap = "extension-apiserver-authentication"

// user is who asks, as the API server tells it.
type user struct {
	name, uid string
	groups    []string
	extra     map[string]authorizationv1.ExtraValue
}

// frontProxy is how the API server proves that a request comes from it, and in which headers it names the user.
type frontProxy struct {
	authorities  *x509.CertPool
	allowedNames []string // empty: any that the authorities signed

	nameHeaders, uidHeaders, groupHeaders, extraPrefixes []string
}

func parseFrontProxy(data map[string]string) (*frontProxy, error) {
	p := &frontProxy{authorities: x509.NewCertPool()}
	found := p.authorities.AppendCertsFromPEM([]byte(data["requestheader-client-ca-file"]))
	if !found {
		return nil, errors.New("it has no requestheader-client-ca-file, so the API server's aggregation layer is not set up")
	}
	for key, list := range map[string]*[]string{
		"requestheader-allowed-names":        &p.allowedNames,
		"requestheader-username-headers":     &p.nameHeaders,
		"requestheader-uid-headers":          &p.uidHeaders,
		"requestheader-group-headers":        &p.groupHeaders,
		"requestheader-extra-headers-prefix": &p.extraPrefixes,
	} {
		if data[key] == "" {
			continue
		}
		if err := json.Unmarshal([]byte(data[key]), list); err != nil {
			return nil, errors.Wrap(err, key)
		}
	}
	return p, nil
}

// watchFrontProxy keeps current up to date until ctx ends. It is nil while the ConfigMap is missing or unusable.
func watchFrontProxy(ctx context.Context, client kubernetes.Interface, current *atomic.Pointer[frontProxy], logger *slog.Logger) error {
	informer := coreinformers.NewFilteredConfigMapInformer(client, metav1.NamespaceSystem, 0, nil, func(options *metav1.ListOptions) {
		options.FieldSelector = "metadata.name=" + authenticationConfigMap
	})
	load := func(object any) {
		proxy, err := parseFrontProxy(object.(*corev1.ConfigMap).Data)
		if err != nil {
			logger.Error("every request will be refused", "configMap", authenticationConfigMap, "err", err.Error())
		}
		current.Store(proxy)
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    load,
		UpdateFunc: func(_, object any) { load(object) },
		DeleteFunc: func(any) { current.Store(nil) },
	})
	if err != nil {
		return errors.WithStack(err)
	}
	informer.RunWithContext(ctx)
	return nil
}

// authenticate checks the certificate for each request, so that a connection does not outlast its authority. p may be nil.
func (p *frontProxy) authenticate(r *http.Request) (user, error) {
	if p == nil {
		return user{}, errors.Newf("the ConfigMap %s has not been read", authenticationConfigMap)
	}
	if r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
		return user{}, errors.New("no client certificate")
	}
	leaf := r.TLS.PeerCertificates[0]
	options := x509.VerifyOptions{Roots: p.authorities, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, intermediate := range r.TLS.PeerCertificates[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := leaf.Verify(options); err != nil {
		return user{}, errors.Wrapf(err, "the client certificate of %.100q", leaf.Subject.CommonName)
	}
	if len(p.allowedNames) > 0 && !slices.Contains(p.allowedNames, leaf.Subject.CommonName) {
		return user{}, errors.Newf("%.100q is not among the requestheader-allowed-names", leaf.Subject.CommonName)
	}
	u := user{name: firstHeader(r.Header, p.nameHeaders), uid: firstHeader(r.Header, p.uidHeaders), extra: p.extra(r.Header)}
	for _, name := range p.groupHeaders {
		u.groups = append(u.groups, r.Header.Values(name)...)
	}
	if u.name == "" {
		return user{}, errors.New("no header names a user")
	}
	return u, nil
}

func firstHeader(header http.Header, names []string) string {
	return cmp.Or(lists.Map(names, header.Get)...)
}

// extra reads the user's further attributes, such as a token's scopes, whose keys are escaped to be valid in a header's name.
func (p *frontProxy) extra(header http.Header) map[string]authorizationv1.ExtraValue {
	extra := map[string]authorizationv1.ExtraValue{}
	for _, prefix := range p.extraPrefixes {
		for name, values := range header {
			key, found := strings.CutPrefix(strings.ToLower(name), strings.ToLower(prefix))
			if !found {
				continue
			}
			unescaped, err := url.PathUnescape(key)
			if err == nil {
				key = unescaped
			}
			extra[key] = append(extra[key], values...)
		}
	}
	return extra
}
