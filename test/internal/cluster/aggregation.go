package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"path/filepath"
	"time"

	"github.com/cockroachdb/errors"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const frontProxyName = "front-proxy-client"

// setUpAggregation gives the API server a front-proxy certificate that is its own authority.
func (cp *ControlPlane) setUpAggregation(server *envtest.APIServer) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return errors.WithStack(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: frontProxyName}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(private)
	certFile := filepath.Join(server.CertDir, "front-proxy.crt")
	keyFile := filepath.Join(server.CertDir, "front-proxy.key")
	cp.FrontProxy = tls.Certificate{Certificate: [][]byte{certDER}, PrivateKey: private}
	server.Configure().
		Set("proxy-client-cert-file", certFile).
		Set("proxy-client-key-file", keyFile).
		Set("requestheader-client-ca-file", certFile).
		Set("requestheader-allowed-names", frontProxyName).
		Set("requestheader-username-headers", "X-Remote-User").
		Set("requestheader-group-headers", "X-Remote-Group").
		Set("requestheader-extra-headers-prefix", "X-Remote-Extra-")
	return errors.Join(certErr, keyErr,
		cert.WriteCert(certFile, pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: certDER})),
		keyutil.WriteKey(keyFile, pem.EncodeToMemory(&pem.Block{Type: keyutil.PrivateKeyBlockType, Bytes: keyDER})))
}
