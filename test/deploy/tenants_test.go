package deploy

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/replay/tenant"
	"github.com/berth-scheduler/berth/replay/tenant/api"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

const (
	tenantsName  = "berth-tenants"
	tenantsHost  = tenantsName + "." + namespace + ".svc"
	apiRoot      = "/apis/" + api.Group + "/" + api.Version
	apiService   = "apiservice/" + api.Version + "." + api.Group
	explanations = api.Resource + "." + api.Group
)

// tenantsSetup is the chart, installed by Helm with the tenants' API, and that API's container as a local process.
type tenantsSetup struct {
	*testing.T
	c       *cluster.Cluster
	addr    string
	dataDir string
	server  *cluster.Server
	trusted *x509.CertPool
	plugins string // a folder with kubectl-berth
}

func TestTenantsAskUnderTheirOwnRights(t *testing.T) {
	s := installTenants(t)
	c := s.c
	alice := s.addTenant("alice", "shop")
	bob := s.addTenant("bob", "bank")

	// The scheduler has not started, so there is no log yet.
	if found := c.Kubectl("get", "--raw", apiRoot); !strings.Contains(found, `"verbs":["get"]`) {
		t.Errorf("discovery gives %s", found)
	}
	s.expect(s.kubectl(alice, "berth", "explain", "report"), 2, "log cannot be read")

	berth := c.StartBerth(cluster.BerthOptions{DataDir: s.dataDir})
	berth.WaitReady()
	report := cluster.Pod("shop/report", "3", "", "app=quarterly")
	report.Spec.TerminationGracePeriodSeconds = new(int64(0))
	c.Create(cluster.Node("n1", "4", "8Gi"), cluster.PriorityClass("urgent", 1000), report)
	c.WaitBound("shop/report")
	ledger := cluster.Pod("bank/ledger", "3", "", "app=payments")
	ledger.Spec.PriorityClassName = "urgent"
	c.Create(ledger)
	c.WaitBound("bank/ledger")
	s.eventually(bob, "Bound to n1", "berth", "explain", "ledger")

	// The pod is gone, and each way of asking gives the same answer.
	for _, args := range [][]string{
		{"berth", "explain", "report"},
		{"berth", "explain", "pod/report", "-n", "shop", "--context", "berth-test", "-o", "json"},
		{"get", "--raw", apiRoot + "/namespaces/shop/explanations/report"},
		{"get", explanations, "report", "-o", "yaml"},
		{"get", "explanation", "report"},
	} {
		result := s.kubectl(alice, args...)
		s.expect(result, 0, "Preempted from n1")
		s.expect(result, 0, "by a pod of higher priority in another namespace")
		s.lacks(result, "bank", "ledger", "payments")
	}
	var winner tenant.Explanation
	result := s.kubectl(bob, "berth", "explain", "ledger", "-o", "json")
	check(t, json.Unmarshal([]byte(result.Stdout), &winner))
	s.expect(result, 0, "It preempted a pod in another namespace on n1")
	s.lacks(result, "shop", "report", "quarterly")

	s.expect(s.kubectl(alice, "berth", "explain", "ledger", "-n", "bank"), 2, "is forbidden")
	s.expect(s.kubectl(alice, "berth", "explain", string(winner.UID)), 2, "has no pod")
	s.expect(s.kubectl(alice, "berth", "explain", fmt.Sprint(winner.Sequence)), 2, "has no pod")
	s.server.WaitOutput("msg=read user=alice groups=[system:authenticated] namespace=shop name=report status=200")
	s.checkDirectRequests(alice)

	// Deleting a namespace needs every API's discovery.
	c.Kubectl("delete", "namespace", "shop")
	carol := s.addTenant("carol", "shop")
	s.expect(s.kubectl(carol, "berth", "explain", "report"), 2, "has no pod")

	s.helm("upgrade", "--set", "tenants.enabled=false")
	if left := c.Kubectl("get", "apiservices,clusterroles,clusterrolebindings", "-o", "name"); strings.Contains(left, api.Group) || strings.Contains(left, ":tenants") {
		t.Errorf("with the feature off, these are left:\n%s", left)
	}
	s.eventually(bob, "does not serve", "berth", "explain", "ledger")
}

func installTenants(t *testing.T) *tenantsSetup {
	c := cluster.NewWith(t, cluster.Options{Aggregation: true})
	s := &tenantsSetup{T: t, c: c, addr: c.FreeAddr(), dataDir: filepath.Join(c.TempDir(), "data"), trusted: x509.NewCertPool(), plugins: c.TempDir()}
	check(t, os.Symlink(cluster.Build(t, "./cmd/berth"), filepath.Join(s.plugins, "kubectl-berth")))
	c.StartControllers("clusterrole-aggregation-controller,namespace-controller")
	_, port, _ := net.SplitHostPort(s.addr)
	s.helm("install", "--create-namespace", "--set", "tenants.enabled=true,tenants.port="+port)
	secret, err := c.Client.CoreV1().Secrets(namespace).Get(t.Context(), tenantsName, metav1.GetOptions{})
	check(t, err)
	s.trusted.AppendCertsFromPEM(secret.Data["ca.crt"])
	// The server keeps the first certificate, so the API works only if an upgrade keeps the APIService's authority.
	s.helm("upgrade", "--reuse-values")
	c.Kubectl("patch", "-n", namespace, "service", tenantsName, "-p", `{"spec":{"type":"ExternalName","externalName":"localhost"}}`)
	s.startServer(secret)
	c.Kubectl("wait", "--for=condition=Available", "--timeout="+cluster.Patience.String(), apiService)
	return s
}

func (s *tenantsSetup) helm(verb string, args ...string) {
	s.Helper()
	s.expect(runTool(s.T, "helm", slices.Concat([]string{verb, "berth", chart, "--namespace", namespace, "--kubeconfig", s.c.Kubeconfig}, args)...), 0, "")
}

// startServer runs the container's own arguments with the pod's service account. Only paths and the address change.
func (s *tenantsSetup) startServer(secret *corev1.Secret) {
	set, err := s.c.Client.AppsV1().StatefulSets(namespace).Get(s.Context(), "berth", metav1.GetOptions{})
	check(s.T, err)
	pod := set.Spec.Template.Spec
	account, err := s.c.ServiceAccount(s.Context(), namespace, pod.ServiceAccountName)
	check(s.T, err)
	mount := s.c.TempDir()
	for name, content := range secret.Data {
		check(s.T, os.WriteFile(filepath.Join(mount, name), content, 0o600))
	}
	args := []string{"KUBECONFIG=" + account.Kubeconfig, "BERTH_DATA_DIR=" + s.dataDir, cluster.Build(s.T, "./cmd/berth")}
	for _, arg := range pod.Containers[1].Args {
		args = append(args, strings.NewReplacer("=:", "=127.0.0.1:", "/etc/berth/tenants", mount).Replace(arg))
	}
	s.server = s.c.StartServer("https://"+s.addr+"/readyz", "env", args...)
}

// addTenant makes a namespace, and a user who has the role view in it and whose kubeconfig names it.
func (s *tenantsSetup) addTenant(name, home string) cluster.Identity {
	user, err := s.c.User(name)
	check(s.T, err)
	s.c.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home}})
	s.c.Kubectl("create", "rolebinding", name, "-n", home, "--clusterrole=view", "--user", name)
	s.expect(s.kubectl(user, "config", "set-context", "--current", "--namespace", home), 0, "")
	s.eventually(user, "yes", "auth", "can-i", "get", explanations)
	return user
}

// kubectl runs with nothing in its environment but the user's kubeconfig and the plugin.
func (s *tenantsSetup) kubectl(user cluster.Identity, args ...string) process.Result {
	s.Helper()
	program, err := tools.FindOfRelease(s.Context(), "kubectl", s.c.Release)
	check(s.T, err)
	result, err := process.Run(s.Context(), "env", append([]string{"-i", "PATH=" + s.plugins, "HOME=" + s.plugins, "KUBECONFIG=" + user.Kubeconfig, program}, args...)...)
	check(s.T, err)
	return result
}

func (s *tenantsSetup) eventually(user cluster.Identity, want string, args ...string) {
	s.Helper()
	s.c.Eventually(func() error {
		if result := s.kubectl(user, args...); !strings.Contains(result.Stdout+result.Stderr, want) {
			return errors.Newf("%v gives %+v, want %q", args, result, want)
		}
		return nil
	})
}

func (s *tenantsSetup) expect(result process.Result, code int, want string) {
	s.Helper()
	unwrapped := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
	if result.Code != code || !strings.Contains(unwrapped, want) {
		s.Fatalf("got %+v, want the exit status %d and %q", result, code, want)
	}
}

func (s *tenantsSetup) lacks(result process.Result, names ...string) {
	s.Helper()
	for _, name := range names {
		if strings.Contains(result.Stdout+result.Stderr, name) {
			s.Errorf("the answer names %s:\n%s", name, result.Stdout)
		}
	}
}

// checkDirectRequests calls the server without the API server in between.
func (s *tenantsSetup) checkDirectRequests(alice cluster.Identity) {
	own, err := tls.X509KeyPair(alice.Config.CertData, alice.Config.KeyData)
	check(s.T, err)
	proxy := []tls.Certificate{s.c.FrontProxy}
	for _, request := range []struct {
		certificates []tls.Certificate
		user         string
		want         int
	}{
		{certificates: nil, user: "bob", want: http.StatusUnauthorized},
		{certificates: []tls.Certificate{own}, user: "bob", want: http.StatusUnauthorized},
		{certificates: proxy, user: "", want: http.StatusUnauthorized},
		{certificates: proxy, user: "alice", want: http.StatusForbidden},
		{certificates: proxy, user: "bob", want: http.StatusOK},
	} {
		if got := s.getLedger(request.certificates, request.user); got != request.want {
			s.Errorf("%q with %d certificates got %d, want %d", request.user, len(request.certificates), got, request.want)
		}
	}
	s.server.WaitOutput("user=alice groups=[] namespace=bank name=ledger status=403")
	s.server.WaitOutput(`status=401 err="no client certificate"`)
}

func (s *tenantsSetup) getLedger(certificates []tls.Certificate, user string) int {
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, "https://"+s.addr+apiRoot+"/namespaces/bank/explanations/ledger", nil)
	check(s.T, err)
	request.Header.Set("X-Remote-User", user)
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: s.trusted, ServerName: tenantsHost, Certificates: certificates}}
	response, err := transport.RoundTrip(request)
	check(s.T, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	check(s.T, err)
	return response.StatusCode
}

func TestChartServesTenantsApartWithExternalNATS(t *testing.T) {
	rendered := template(t, "{tenants: {enabled: true}, nats: {secret: {name: nats, url: address}}}")
	var r release
	var registration struct{ Spec struct{ CABundle []byte } }
	for document := range strings.SplitSeq(rendered.Stdout, "\n---\n") {
		if strings.Contains(document, "kind: APIService") {
			check(t, yaml.Unmarshal([]byte(document), &registration))
			continue
		}
		objects, err := cluster.Decode(document)
		check(t, err)
		r.objects = append(r.objects, objects...)
	}
	if rendered.Code != 0 || len(objectsOf[*appsv1.StatefulSet](r)[0].Spec.Template.Spec.Containers) != 1 {
		t.Fatalf("want Berth alone in its pod, got %+v", rendered)
	}
	secret := objectsOf[*corev1.Secret](r)[0]
	pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
	check(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(registration.Spec.CABundle)
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: tenantsHost})
	check(t, err)

	readers := objectsOf[*appsv1.Deployment](r)[0].Spec.Template
	for _, service := range objectsOf[*corev1.Service](r) {
		selects := labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(readers.Labels))
		if selects != (service.Name == tenantsName) {
			t.Errorf("whether the Service %s selects the tenants' server: %v", service.Name, selects)
		}
	}
	c := cluster.New(t)
	c.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}})
	c.Create(r.objects...)
	c.Create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "valid"}, Spec: readers.Spec})
	account := "--as=system:serviceaccount:" + namespace + ":" + readers.Spec.ServiceAccountName
	for _, right := range []string{"get namespaces", "create subjectaccessreviews", "watch configmaps/extension-apiserver-authentication"} {
		c.Kubectl(append([]string{"auth", "can-i", account, "-n", "kube-system"}, strings.Fields(right)...)...)
	}
}

func TestChartTakesAnotherCertificateForTenants(t *testing.T) {
	own := template(t, "tenants: {enabled: true, tlsSecret: mine, caBundle: PEM}").Stdout
	if strings.Contains(own, "kind: Secret") || !strings.Contains(own, `secretName: "mine"`) || !strings.Contains(own, "caBundle: UEVN") {
		t.Errorf("with a certificate of the user's, the chart gives:\n%s", own)
	}
	if off := template(t, ""); off.Code != 0 || strings.Contains(off.Stdout, "tenant") {
		t.Errorf("by default the chart gives %+v", off)
	}
}
