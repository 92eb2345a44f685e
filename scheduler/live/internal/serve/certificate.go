package serve

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
)

// Certificates is a tls.Config's GetCertificate.
type Certificates func(*tls.ClientHelloInfo) (*tls.Certificate, error)

// FromFiles reads the pair again for each connection, so that a renewed one needs no
// restart. While the files do not make a pair, as between two writes, the last good one serves.
func FromFiles(certFile, keyFile string) (Certificates, error) {
	var last atomic.Pointer[tls.Certificate]
	read := func() error {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err == nil {
			last.Store(&pair)
		}
		return errors.Wrapf(err, "the serving certificate %q with the key %q", certFile, keyFile)
	}
	return func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		_ = read()
		return last.Load(), nil
	}, read()
}

// SelfSigned makes a certificate for this host, whose key never leaves memory.
func SelfSigned(host string) (Certificates, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	now := time.Now()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "berth@" + host}, NotBefore: now.Add(-time.Hour), NotAfter: now.AddDate(10, 0, 0),
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, errors.Wrap(err, "making a self-signed certificate")
	}
	pair := &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	return func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair, nil }, nil
}
