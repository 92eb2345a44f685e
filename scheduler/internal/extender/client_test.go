package extender

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	configv1 "k8s.io/kube-scheduler/config/v1"
)

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/mutual" && len(r.TLS.PeerCertificates) == 0 {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS12}
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	certFile := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(certFile, cert, 0o600); err != nil {
		t.Fatal(err)
	}
	type settings = configv1.ExtenderTLSConfig
	for name, tc := range map[string]struct {
		verb  string
		https bool
		tls   *settings
		want  string
	}{
		"unknown authority":     {"bind", false, nil, "certificate"},
		"enableHTTPS and no CA": {"bind", true, nil, ""},
		"insecure":              {"bind", false, &settings{Insecure: true}, ""},
		"CA file":               {"bind", true, &settings{CAFile: certFile}, ""},
		"wrong server name":     {"bind", true, &settings{CAData: cert, ServerName: "other.invalid"}, "not other.invalid"},
		"no client certificate": {"mutual", true, &settings{CAData: cert}, "code 401"},
		"client certificate":    {"mutual", true, &settings{CAData: cert, CertData: cert, KeyData: key}, ""},
	} {
		s := newSet(t, configv1.Extender{URLPrefix: server.URL, BindVerb: tc.verb, EnableHTTPS: tc.https, TLSConfig: tc.tls})
		if _, err := s.Bind(t.Context(), pod("p"), "a"); (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
	for _, broken := range []settings{{CAFile: certFile + ".missing"}, {CertData: cert, KeyData: []byte("hunter2")}} {
		_, err := New([]configv1.Extender{{URLPrefix: "https://admin:hunter2@localhost", TLSConfig: &broken}})
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v", broken, err)
		}
	}
}
