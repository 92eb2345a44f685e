// Package certificate gives a TLS server its certificate. Its names may change between releases.
package certificate

import (
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"k8s.io/client-go/util/cert"
)

// Source is a tls.Config's GetCertificate.
type Source func(*tls.ClientHelloInfo) (*tls.Certificate, error)

// FromFiles reads the pair again for each connection, so that a renewed one needs no
// restart. While the files do not make a pair, as between two writes, the last good one serves.
func FromFiles(certFile, keyFile string) (Source, error) {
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

// SelfSigned serves a certificate for loopback, whose key never leaves memory. It is made for
// the first connection, because its two RSA keys take long to find, and a start should not wait for them.
func SelfSigned() Source {
	generate := sync.OnceValues(func() (*tls.Certificate, error) {
		const tenYears = 10 * 365 * 24 * time.Hour // it is never renewed
		chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{
			Host: "localhost", AlternateIPs: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}, MaxAge: tenYears,
		})
		if err != nil {
			return nil, errors.Wrap(err, "making a self-signed certificate")
		}
		pair, err := tls.X509KeyPair(chain, key)
		return &pair, errors.WithStack(err)
	})
	return func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return generate() }
}
