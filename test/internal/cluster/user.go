package cluster

import (
	"context"
	"os"

	"github.com/cockroachdb/errors"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Identity is someone whom the API server knows. It has only the rights that RBAC objects give it.
type Identity struct {
	// Config.BearerToken is a service account's token.
	Config     *rest.Config
	Client     kubernetes.Interface
	Kubeconfig string
}

// User returns an identity with a client certificate.
func (cp *ControlPlane) User(name string, groups ...string) (Identity, error) {
	user, err := cp.plane.AddUser(envtest.User{Name: name, Groups: groups}, &rest.Config{})
	if err != nil {
		return Identity{}, errors.Wrapf(err, "adding the user %s", name)
	}
	return NewIdentity(cp.Dir, user.Config())
}

// ServiceAccount returns an identity with a token. It creates the account if that is missing.
func (cp *ControlPlane) ServiceAccount(ctx context.Context, namespace, name string) (Identity, error) {
	accounts := cp.Client.CoreV1().ServiceAccounts(namespace)
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := accounts.Create(ctx, account, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return Identity{}, errors.Wrapf(err, "creating the service account %s/%s", namespace, name)
	}
	token, err := accounts.CreateToken(ctx, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return Identity{}, errors.Wrapf(err, "getting a token for %s/%s", namespace, name)
	}
	config := rest.AnonymousClientConfig(cp.Config)
	config.BearerToken = token.Status.Token
	return NewIdentity(cp.Dir, config)
}

// Via returns the admin's identity for reaching the API server through a TCP proxy at a loopback address.
func (cp *ControlPlane) Via(addr string) (Identity, error) {
	config := rest.CopyConfig(cp.Config)
	config.Host = "https://" + addr
	return NewIdentity(cp.Dir, config)
}

// NewIdentity makes a client for config, and a kubeconfig in dir.
func NewIdentity(dir string, config *rest.Config) (Identity, error) {
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return Identity{}, errors.WithStack(err)
	}
	file, err := os.CreateTemp(dir, "*.kubeconfig")
	if err != nil {
		return Identity{}, errors.WithStack(err)
	}
	const name = "berth-test"
	err = clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			name: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken},
		},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, file.Name())
	return Identity{config, client, file.Name()}, errors.Join(err, file.Close())
}
