package deploy

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// criticalPodsNeedQuota makes the API server refuse a critical pod unless a quota in its namespace covers it, as GKE does.
const criticalPodsNeedQuota = `
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: ResourceQuota
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes:
            - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical, system-node-critical]}
`

func TestChartStartsWhereCriticalPodsNeedAQuota(t *testing.T) {
	admission := filepath.Join(t.TempDir(), "admission.yaml")
	check(t, os.WriteFile(admission, []byte(criticalPodsNeedQuota), 0o600))
	c := cluster.NewWith(t, cluster.Options{APIServerFlags: map[string]string{"admission-control-config-file": admission}})

	stranger := cluster.Pod("stranger", "1", "")
	stranger.Spec.PriorityClassName = "system-cluster-critical"
	c.Eventually(func() error {
		_, err := c.Client.CoreV1().Pods("default").Create(t.Context(), stranger, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil || !strings.Contains(err.Error(), "insufficient quota") {
			return errors.Newf("a critical pod with no quota got: %v", err)
		}
		return nil
	})

	install(t, c, "")
	c.StartControllers(podControllers)
	c.Eventually(func() error { return countIs("pods", len(c.Pods()), 1) })
}

func TestChartShipsAQuotaOnlyWhereOneIsNeeded(t *testing.T) {
	for _, setup := range []struct {
		namespace, class string
		quota            bool
	}{
		{namespace: "berth", class: "system-node-critical", quota: true},
		{namespace: "berth", class: "high"},
		{namespace: "kube-system", class: "system-cluster-critical"},
	} {
		result := runTool(t, "helm", "template", "berth", chart, "--namespace", setup.namespace, "--set", "placement.priorityClassName="+setup.class)
		objects, err := cluster.Decode(result.Stdout)
		check(t, err)
		covered := slices.ContainsFunc(objectsOf[*corev1.ResourceQuota](release{objects: objects}), func(quota *corev1.ResourceQuota) bool {
			return slices.Contains(quota.Spec.ScopeSelector.MatchExpressions[0].Values, setup.class)
		})
		if result.Code != 0 || covered != setup.quota {
			t.Errorf("%+v: a quota covers the class: %t %s", setup, covered, result.Stderr)
		}
	}
}

func TestPrometheusMayDiscoverBerth(t *testing.T) {
	c := cluster.New(t)
	install(t, c, "monitoring: {enabled: true}")
	// kube-prometheus has this account, and gives it no right to list anything in Berth's namespace.
	c.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "monitoring"}})
	prometheus, err := c.ServiceAccount(t.Context(), "monitoring", "prometheus-k8s")
	check(t, err)
	client := prometheus.Client.CoreV1().RESTClient()

	// Discovery by endpoints or by endpoint slices lists and watches these.
	for resource, group := range map[string]string{
		"services": "/api/v1", "endpoints": "/api/v1", "pods": "/api/v1", "endpointslices": "/apis/discovery.k8s.io/v1",
	} {
		request := func(namespace string) *rest.Request {
			return client.Get().AbsPath(group, "namespaces", namespace, resource)
		}
		c.Eventually(func() error { return request(namespace).Do(t.Context()).Error() })
		watch, err := request(namespace).Param("watch", "true").Stream(t.Context())
		check(t, err)
		check(t, watch.Close())
		if request("default").Do(t.Context()).Error() == nil {
			t.Errorf("Prometheus may list the %s of other namespaces", resource)
		}
	}
}

func TestTheLeaseDoesNotQueueBehindBindings(t *testing.T) {
	for lease, values := range map[string]string{
		"berth-system/leases/berth":         "",
		"kube-system/leases/kube-scheduler": asDefaultScheduler,
	} {
		t.Run(filepath.Base(lease), func(t *testing.T) {
			c := cluster.New(t)
			r := install(t, c, values)
			account, err := c.ServiceAccount(t.Context(), namespace, objectsOf[*appsv1.StatefulSet](r)[0].Spec.Template.Spec.ServiceAccountName)
			check(t, err)

			leasePath := "/apis/coordination.k8s.io/v1/namespaces/" + lease
			for _, request := range []struct{ method, path, level string }{
				{method: http.MethodGet, path: leasePath, level: "leader-election"},
				{method: http.MethodPut, path: leasePath, level: "leader-election"},
				{method: http.MethodPost, path: filepath.Dir(leasePath), level: "leader-election"},
				// kube-scheduler's other requests have this level, which they do not share with tenants' service accounts.
				{method: http.MethodPost, path: "/api/v1/namespaces/default/pods/p/binding", level: "workload-high"},
				{method: http.MethodGet, path: "/api/v1/nodes", level: "workload-high"},
			} {
				c.Eventually(func() error {
					level := priorityLevel(t, c, account, request.method, request.path)
					if level != request.level {
						return errors.Newf("%s %s is in the level %q, want %s", request.method, request.path, level, request.level)
					}
					return nil
				})
			}
		})
	}
}

// priorityLevel sends a request with no body. The API server names the level before it finds anything wrong with that.
func priorityLevel(t *testing.T, c *cluster.Cluster, as cluster.Identity, method, path string) string {
	t.Helper()
	client, err := rest.HTTPClientFor(as.Config)
	check(t, err)
	request, err := http.NewRequestWithContext(t.Context(), method, strings.TrimSuffix(as.Config.Host, "/")+path, nil)
	check(t, err)
	response, err := client.Do(request)
	check(t, err)
	check(t, response.Body.Close())

	levels, err := c.Client.FlowcontrolV1().PriorityLevelConfigurations().List(t.Context(), metav1.ListOptions{})
	check(t, err)
	for _, level := range levels.Items {
		if string(level.UID) == response.Header.Get(flowcontrolv1.ResponseHeaderMatchedPriorityLevelConfigurationUID) {
			return level.Name
		}
	}
	return ""
}
