// Command credentials makes the keys, tokens and kubeconfigs of the development cluster in docker-compose.yml.
// It keeps those of an earlier run, so that a kubeconfig stays valid as long as the cluster's data does.
package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"flag"
	"fmt"
	"log"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/seal"
)

func main() {
	dir := flag.String("dir", "", "folder that the services share")
	server := flag.String("server", "", "the API server's URL for the services")
	hostDir := flag.String("host-dir", "", "folder for the developer's kubeconfig, NATS key and web page token")
	hostServer := flag.String("host-server", "", "the API server's URL for the developer")
	natsConfig := flag.String("nats-config", "", "NATS's configuration file, which is shared with a user added")
	flag.Parse()
	log.SetFlags(0)
	if *dir == "" || *server == "" || *hostDir == "" || *hostServer == "" || *natsConfig == "" {
		log.Fatal("--dir, --server, --host-dir, --host-server and --nats-config are all needed")
	}
	if err := run(*dir, *server, *hostDir, *hostServer); err != nil {
		log.Fatal(err)
	}
	if err := shareSealKey(*dir); err != nil {
		log.Fatal(err)
	}
	if err := guardNATS(*dir, *hostDir, *natsConfig); err != nil {
		log.Fatal(err)
	}
}

func run(dir, server, hostDir, hostServer string) error {
	// The kubeconfig is written last, so it shows that all the rest is there.
	if _, err := os.Stat(filepath.Join(dir, "kubeconfig")); err != nil {
		if err := generate(dir, server); err != nil {
			return err
		}
	}
	certificate, err1 := os.ReadFile(filepath.Join(dir, "server.crt"))
	token, err2 := os.ReadFile(filepath.Join(dir, "admin-token"))
	uiToken, err3 := os.ReadFile(filepath.Join(dir, "ui-token"))
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	return errors.Join(
		share(dir, "kubeconfig", kubeconfig(server, certificate, token)),
		handOver(hostDir, "kubeconfig", kubeconfig(hostServer, certificate, token)),
		handOver(hostDir, "ui-token", uiToken),
	)
}

func generate(dir, server string) error {
	address, err := url.Parse(server)
	if err != nil {
		return errors.Wrap(err, "--server")
	}
	key, keyPEM, err1 := newKey()
	_, accountsPEM, err2 := newKey()
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "berth development cluster"},
		DNSNames: []string{address.Hostname(), "localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(2, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return errors.Wrap(err, "signing the API server's certificate")
	}
	token := rand.Text()
	return errors.Join(
		share(dir, "server.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		share(dir, "server.key", keyPEM),
		share(dir, "accounts.key", accountsPEM),
		share(dir, "admin-token", []byte(token)),
		share(dir, "tokens.csv", []byte(token+",admin,admin,system:masters\n")),
		share(dir, "ui-token", []byte(rand.Text()+"\n")),
	)
}

// shareSealKey keeps the key of an earlier run, without which the archive could not go on.
func shareSealKey(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, "seal.key.pub")); err == nil {
		return nil
	}
	private, public, err := seal.GenerateKey("berth-dev")
	if err != nil {
		return err
	}
	return errors.Join(share(dir, "seal.key", []byte(private+"\n")), share(dir, "seal.key.pub", []byte(public+"\n")))
}

func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, errors.WithStack(err)
	}
	der, err := x509.MarshalECPrivateKey(key)
	return key, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), errors.WithStack(err)
}

func kubeconfig(server string, certificate, token []byte) []byte {
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
clusters: [{name: berth-dev, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: admin, user: {token: %q}}]
contexts: [{name: berth-dev, context: {cluster: berth-dev, user: admin}}]
current-context: berth-dev
`, server, base64.StdEncoding.EncodeToString(certificate), token)
}

// share writes a file for the services, which run as several users. The volume is what keeps others out.
func share(dir, name string, content []byte) error {
	return errors.WithStack(os.WriteFile(filepath.Join(dir, name), content, 0o644))
}

// handOver writes a file that only the folder's owner can read, although a container writes it as root.
func handOver(dir, name string, content []byte) error {
	info, err := os.Stat(dir)
	if err != nil {
		return errors.WithStack(err)
	}
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return errors.WithStack(err)
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		return errors.WithStack(os.Chown(path, int(owner.Uid), int(owner.Gid)))
	}
	return nil
}
