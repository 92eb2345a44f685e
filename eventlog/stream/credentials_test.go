package stream

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/berth-scheduler/berth/eventlog/internal/logtest"
)

func saved(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, content, 0o600))
	return path
}

// admits checks that a server takes one Remote and refuses another at once.
func admits(t *testing.T, good, bad Remote, refusal string) {
	t.Helper()
	s := mustOpen(t, Options{Remote: good})
	logtest.Append(t, s, logtest.Frames("a", origin, 1, 10))
	_, err := Open(t.Context(), Options{Remote: bad, Logger: quiet})
	wantError(t, err, refusal)
	if said := s.String() + err.Error(); strings.Contains(said, "secret") {
		t.Errorf("a password is shown: %s", said)
	}
}

func TestPassword(t *testing.T) {
	address := serve(t, &server.Options{Username: "user", Password: "secret"}).Addr().String()
	good := Remote{URL: "nats://user:secret@" + address}
	admits(t, good, Remote{URL: "nats://user:secret2@" + address}, "Authorization")
	admits(t, good, Remote{URL: "nats://user:secret%zz@" + address}, "URL-escaped")
}

func keyPair(t *testing.T, prefix nkeys.PrefixByte) (pair nkeys.KeyPair, public string, seed []byte) {
	pair, err := nkeys.CreatePair(prefix)
	check(t, err)
	public, err = pair.PublicKey()
	check(t, err)
	seed, err = pair.Seed()
	check(t, err)
	return pair, public, seed
}

func TestNKey(t *testing.T) {
	_, public, seed := keyPair(t, nkeys.PrefixByteUser)
	url := serve(t, &server.Options{Nkeys: []*server.NkeyUser{{Nkey: public}}}).ClientURL()
	admits(t, Remote{URL: url, NKey: saved(t, seed)}, Remote{URL: url}, "Authorization")
}

// serveAccount starts a server in operator mode, and returns its URL and the credentials of an account with these limits.
func serveAccount(t *testing.T, limits jwt.OperatorLimits) (url string, credentials []byte) {
	operator, operatorKey, _ := keyPair(t, nkeys.PrefixByteOperator)
	resolver := &server.MemAccResolver{}
	account := func(limits jwt.OperatorLimits) (nkeys.KeyPair, string) {
		pair, public, _ := keyPair(t, nkeys.PrefixByteAccount)
		claims := jwt.NewAccountClaims(public)
		claims.Limits.JetStreamLimits = limits.JetStreamLimits
		claims.Limits.JetStreamTieredLimits = limits.JetStreamTieredLimits
		token, err := claims.Encode(operator)
		check(t, err)
		check(t, resolver.Store(public, token))
		return pair, public
	}
	_, system := account(jwt.OperatorLimits{})
	signer, _ := account(limits)
	_, userKey, seed := keyPair(t, nkeys.PrefixByteUser)
	token, err := jwt.NewUserClaims(userKey).Encode(signer)
	check(t, err)
	credentials, err = jwt.FormatUserConfig(token, seed)
	check(t, err)
	options := &server.Options{TrustedKeys: []string{operatorKey}, AccountResolver: resolver, SystemAccount: system, JetStreamMaxStore: 4 << 30}
	return serve(t, options).ClientURL(), credentials
}

func TestCredentialsFile(t *testing.T) {
	url, credentials := serveAccount(t, jwt.OperatorLimits{JetStreamLimits: jwt.JetStreamLimits{DiskStorage: 1 << 30, Streams: -1, Consumer: -1}})
	good := Remote{URL: url, Credentials: saved(t, credentials)}
	admits(t, good, Remote{URL: url, Credentials: good.Credentials + ".missing"}, "file.missing")
	wantRoom(t, mustOpen(t, Options{Remote: good}), 1<<29)
}

func TestMutualTLS(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(loopback)}, IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	certificatePEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certificatePEM)

	url := serve(t, &server.Options{TLS: true, TLSVerify: true, TLSTimeout: 30, TLSConfig: &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientCAs:    pool, ClientAuth: tls.RequireAndVerifyClientCert,
	}}).ClientURL()
	certificateFile := saved(t, certificatePEM)
	good := Remote{URL: url, CA: certificateFile, Cert: certificateFile, Key: saved(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))}
	admits(t, good, Remote{URL: url, Cert: good.Cert, Key: good.Key}, "certificate")
	admits(t, good, Remote{URL: url, Cert: good.Cert}, "given together")
}

func TestNoPartOfAPasswordIsShown(t *testing.T) {
	for url, want := range map[string]string{
		"nats://u:secret@a:1, tls://secret@b:2":         "nats://a:1,tls://b:2",
		"nats://u:secret,secret@a:1":                    "nats://a:1",
		"nats://secret,secret@a:1":                      "nats://a:1",
		"nats://u:12,secret@a:1,nats://u:12,secret@b:2": "nats://b:2",
		"u:secret://secret@a:1":                         "a:1",
	} {
		if got := (Remote{URL: url}).servers(); got != want {
			t.Errorf("%s is shown as %s, want %s", url, got, want)
		}
	}
	wantError(t, Remote{URL: "nats://u:12/secret@a:1"}.checkURL(), "URL-escaped")
}
