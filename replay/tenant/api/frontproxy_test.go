package api

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/http"
	"testing"
	"time"
)

func selfSigned(t *testing.T, name string) *x509.Certificate {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	return certificate
}

func TestHeadersCountOnlyFromAnAllowedCertificate(t *testing.T) {
	trusted := selfSigned(t, "proxy")
	for _, c := range []struct {
		allowedNames string
		shown        *x509.Certificate
		accepted     bool
	}{
		{allowedNames: `["proxy"]`, shown: trusted, accepted: true},
		{allowedNames: `[]`, shown: trusted, accepted: true},
		{allowedNames: `["another"]`, shown: trusted},
		{allowedNames: `["proxy"]`, shown: selfSigned(t, "proxy")},
	} {
		proxy, err := parseFrontProxy(map[string]string{
			"requestheader-client-ca-file":       string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: trusted.Raw})),
			"requestheader-allowed-names":        c.allowedNames,
			"requestheader-username-headers":     `["Who"]`,
			"requestheader-uid-headers":          `["Id"]`,
			"requestheader-group-headers":        `["In"]`,
			"requestheader-extra-headers-prefix": `["More-"]`,
		})
		if err != nil {
			t.Fatal(err)
		}
		u, err := proxy.authenticate(&http.Request{
			TLS:    &tls.ConnectionState{PeerCertificates: []*x509.Certificate{c.shown}},
			Header: http.Header{"Who": {"alice"}, "Id": {"7"}, "In": {"a", "b"}, "More-Example.com%2fscope": {"read"}},
		})
		if (err == nil) != c.accepted || c.accepted && fmt.Sprint(u) != "{alice 7 [a b] map[example.com/scope:[read]]}" {
			t.Errorf("with the names %s: %v, %v", c.allowedNames, u, err)
		}
	}
}
