package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

// Patience bounds every wait. It is long because only a failure uses it up, and a busy machine must not cause one.
const Patience = 2 * time.Minute

// Options vary a control plane. The zero value is the usual one.
type Options struct {
	// Release is the release of Kubernetes, such as "1.37". Without it, the package's or else tools.DefaultRelease applies.
	Release string
	// EtcdDir keeps etcd's data in a folder that outlives the control plane, and may hold an earlier one's.
	EtcdDir string
	// APIServerFlags are set on kube-apiserver, by name without dashes, such as "feature-gates" and "runtime-config".
	APIServerFlags map[string]string
	// Aggregation sets up the API server's aggregation layer. It reaches a server on loopback through an ExternalName Service for localhost.
	Aggregation bool
}

// ControlPlane is kube-apiserver with RBAC, and its etcd. No kubelet or controller runs.
type ControlPlane struct {
	// Config, Client, Dynamic and the file Kubeconfig have every right, and no rate limit.
	Config     *rest.Config
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface
	Kubeconfig string
	// Dir holds logs and credentials until Stop.
	Dir string
	// Release is the API server's. A kube-scheduler or kube-controller-manager that a test starts has the same.
	Release string
	// FrontProxy is the certificate with which the API server calls an aggregated API, if Options.Aggregation is set.
	FrontProxy tls.Certificate

	plane *envtest.ControlPlane
	log   *os.File
}

// Start starts a control plane that the caller must Stop.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	dir, err := os.MkdirTemp("", "berth-cluster-")
	if err != nil {
		return nil, errors.WithStack(err)
	}
	cp := &ControlPlane{Dir: dir, Release: cmp.Or(options.Release, tools.DefaultRelease()), plane: &envtest.ControlPlane{}}
	if err := cp.start(ctx, options); err != nil {
		if output := cp.Tail(20); output != "" {
			err = errors.Wrapf(err, "the output ends:\n%s", output)
		}
		return nil, errors.Wrap(errors.Join(err, cp.Stop()), "starting the control plane")
	}
	return cp, nil
}

func (cp *ControlPlane) start(ctx context.Context, options Options) (err error) {
	if cp.log, err = os.Create(filepath.Join(cp.Dir, "control-plane.log")); err != nil {
		return errors.WithStack(err)
	}
	if cp.plane.Etcd, err = cp.etcd(ctx, options); err != nil {
		return err
	}
	if cp.plane.APIServer, err = cp.apiServer(ctx, options); err != nil {
		return err
	}
	if err := cp.plane.Start(); err != nil {
		return errors.WithStack(err)
	}
	admin, err := cp.User("admin", "system:masters")
	if err != nil {
		return err
	}
	cp.Config, cp.Client, cp.Kubeconfig = admin.Config, admin.Client, admin.Kubeconfig
	if cp.Dynamic, err = dynamic.NewForConfig(cp.Config); err != nil {
		return errors.WithStack(err)
	}
	return errors.Wrap(Poll(ctx, func() error {
		_, noDefault := cp.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
		_, noSystem := cp.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
		return errors.Join(noDefault, noSystem)
	}), "waiting for the built-in namespaces")
}

func (cp *ControlPlane) etcd(ctx context.Context, options Options) (*envtest.Etcd, error) {
	path, err := cp.tethered(ctx, "etcd")
	if err != nil {
		return nil, err
	}
	addr, err := process.FreeAddr()
	if err != nil {
		return nil, err
	}
	etcd := &envtest.Etcd{
		Path: path, URL: &url.URL{Scheme: "http", Host: addr}, DataDir: options.EtcdDir,
		StartTimeout: Patience, StopTimeout: Patience, Out: cp.log, Err: cp.log,
	}
	peer, err := process.FreeAddr()
	if err != nil {
		return nil, err
	}
	etcd.Configure().Set("listen-peer-urls", "http://"+peer)
	if etcd.DataDir == "" {
		etcd.DataDir = filepath.Join(cp.Dir, "etcd-data")
	}
	return etcd, errors.WithStack(os.MkdirAll(etcd.DataDir, 0o700))
}

func (cp *ControlPlane) apiServer(ctx context.Context, options Options) (*envtest.APIServer, error) {
	path, err := cp.tethered(ctx, "kube-apiserver")
	if err != nil {
		return nil, err
	}
	addr, err := process.FreeAddr()
	if err != nil {
		return nil, err
	}
	// In a folder of envtest's choosing, the certificates would not outlast ReplaceAPIServer.
	certDir := filepath.Join(cp.Dir, "certificates")
	if err := os.Mkdir(certDir, 0o700); err != nil {
		return nil, errors.WithStack(err)
	}
	server := &envtest.APIServer{Path: path, CertDir: certDir, StartTimeout: Patience, StopTimeout: Patience, Out: cp.log, Err: cp.log}
	server.Address, server.Port, _ = net.SplitHostPort(addr)
	flags := server.Configure()
	// These plugins add what only a controller or a kubelet would take away again.
	flags.Set("disable-admission-plugins", "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection")
	flags.Set("authorization-mode", "RBAC")
	flags.Set("advertise-address", "127.0.0.1")
	flags.Set("endpoint-reconciler-type", "none")
	flags.Set("service-cluster-ip-range", "10.0.0.0/16")
	flags.Set("delete-collection-workers", "8")
	flags.Set("shutdown-watch-termination-grace-period", "1s")
	if options.Aggregation {
		if err := cp.setUpAggregation(server); err != nil {
			return nil, err
		}
	}
	for name, value := range options.APIServerFlags {
		flags.Set(name, value)
	}
	return server, nil
}

func (cp *ControlPlane) tethered(ctx context.Context, name string) (string, error) {
	path, err := tools.FindOfRelease(ctx, name, cp.Release)
	if err != nil {
		return "", err
	}
	return process.Tether(cp.Dir, path)
}

// ReplaceAPIServer stops the API server and starts that of a release, with the same etcd, address and certificates.
// It keeps its flags, but for those given here. A test that calls it needs a control plane of its own, from NewWith.
func (cp *ControlPlane) ReplaceAPIServer(ctx context.Context, release string, flags map[string]string) error {
	cp.Release = release
	path, err := cp.tethered(ctx, "kube-apiserver")
	if err != nil {
		return err
	}
	server := cp.plane.APIServer
	if err := server.Stop(); err != nil {
		return errors.Wrap(err, "stopping the API server")
	}
	server.Path = path
	for name, value := range flags {
		server.Configure().Set(name, value)
	}
	if err := server.Start(); err != nil {
		return errors.Wrapf(err, "starting the API server of %s, whose output ends:\n%s", release, cp.Tail(20))
	}
	return nil
}

// EtcdURL is where etcd serves its clients, with no authentication.
func (cp *ControlPlane) EtcdURL() string { return cp.plane.Etcd.URL.String() }

// Tail is the last lines that kube-apiserver and etcd printed.
func (cp *ControlPlane) Tail(lines int) string {
	return process.Tail(filepath.Join(cp.Dir, "control-plane.log"), lines)
}

// Stop ends both servers and removes Dir.
func (cp *ControlPlane) Stop() error {
	return errors.Join(cp.plane.Stop(), cp.log.Close(), os.RemoveAll(cp.Dir))
}

// Poll calls check until it returns nil. If Patience or ctx ends first, it returns check's last error.
func Poll(ctx context.Context, check func() error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, Patience, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	if err == nil {
		return nil
	}
	return last
}
