package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

func (r *resolver) extenders(in []configv1.Extender) []configv1.Extender {
	var required, ignorable []configv1.Extender
	managed := map[string]bool{}
	for i, e := range in {
		path := field.NewPath("extenders").Index(i)
		e.HTTPTimeout.Duration = cmp.Or(e.HTTPTimeout.Duration, 5*time.Second)
		e.ManagedResources = nilIfEmpty(e.ManagedResources)
		r.checkExtender(path, e)
		r.checkManaged(path.Child("managedResources"), e.ManagedResources, managed)
		if e.BindVerb != "" && slices.ContainsFunc(in[:i], func(e configv1.Extender) bool { return e.BindVerb != "" }) {
			r.failf(path.Child("bindVerb"), "only one extender may bind")
		}
		if e.Ignorable {
			ignorable = append(ignorable, e)
		} else {
			required = append(required, e)
		}
	}
	return append(required, ignorable...)
}

func (r *resolver) checkExtender(path *field.Path, e configv1.Extender) {
	// An extender with no verb is never called: it only marks resources as ignored.
	if cmp.Or(e.FilterVerb, e.PrioritizeVerb, e.PreemptVerb, e.BindVerb) != "" && publicURL(e.URLPrefix) == "" {
		r.failf(path.Child("urlPrefix"), "must be a URL that starts with http:// or https://")
	}
	if e.PrioritizeVerb != "" && e.Weight <= 0 {
		r.failf(path.Child("weight"), "must be positive when there is a prioritizeVerb")
	}
	tls := ptr.Deref(e.TLSConfig, configv1.ExtenderTLSConfig{})
	hasCA := tls.CAFile != "" || len(tls.CAData) > 0
	if e.EnableHTTPS && !tls.Insecure && !hasCA {
		r.warn(path.Child("enableHTTPS"), "with no CA in tlsConfig, the extender's certificate is not verified")
	}
	if e.HTTPTimeout.Duration < 0 {
		r.failf(path.Child("httpTimeout"), "%v is negative", e.HTTPTimeout.Duration)
	}
}

func (r *resolver) checkManaged(path *field.Path, resources []configv1.ExtenderManagedResource, seen map[string]bool) {
	for i, resource := range resources {
		at := path.Index(i).Child("name")
		if !IsExtendedResource(corev1.ResourceName(resource.Name)) {
			r.failf(at, "%q is not an extended resource, such as example.com/gpu", resource.Name)
		} else if seen[resource.Name] {
			r.failf(at, "%q is managed twice", resource.Name)
		}
		seen[resource.Name] = true
	}
}

// IsExtendedResource reports whether a name is an extended resource, such as nvidia.com/gpu.
func IsExtendedResource(name corev1.ResourceName) bool {
	s := string(name)
	return strings.Contains(s, "/") && !strings.Contains(s, corev1.ResourceDefaultNamespacePrefix) &&
		!strings.HasPrefix(s, corev1.DefaultResourceRequestsPrefix) &&
		len(validation.IsQualifiedName(corev1.DefaultResourceRequestsPrefix+s)) == 0
}

func ignoredByScheduler(extenders []configv1.Extender) []string {
	var names []string
	for _, e := range extenders {
		for _, resource := range e.ManagedResources {
			if resource.IgnoredByScheduler {
				names = append(names, resource.Name)
			}
		}
	}
	return names
}

// publicURL drops the parts of a URL that can hold a credential. It is empty for all but an HTTP URL.
func publicURL(raw string) string {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

func withoutCredentials(extenders []configv1.Extender) []configv1.Extender {
	extenders = slices.Clone(extenders)
	for i := range extenders {
		e := &extenders[i]
		e.URLPrefix = publicURL(e.URLPrefix)
		if e.TLSConfig != nil {
			e.TLSConfig = &configv1.ExtenderTLSConfig{Insecure: e.TLSConfig.Insecure, ServerName: e.TLSConfig.ServerName}
		}
	}
	return extenders
}
