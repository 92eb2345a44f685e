package deploy

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

// replica is the chart's container as a local process.
type replica struct {
	*cluster.Berth
	account cluster.Identity
	url     string
}

// startReplica runs the container's own arguments with the pod's service account. Only paths and the address change.
func startReplica(t *testing.T, c *cluster.Cluster, r release, options cluster.BerthOptions) replica {
	t.Helper()
	pod := objectsOf[*appsv1.StatefulSet](r)[0].Spec.Template.Spec
	container := pod.Containers[0]
	account, err := c.ServiceAccount(t.Context(), namespace, pod.ServiceAccountName)
	check(t, err)

	volume := c.TempDir()
	options.DataDir, options.Env = filepath.Join(volume, "data"), []string{"KUBECONFIG=" + account.Kubeconfig}
	berth := c.NewBerth(options)
	host, port, _ := net.SplitHostPort(berth.Addr)
	config := c.WriteFile("config.yaml", objectsOf[*corev1.ConfigMap](r)[0].Data["config.yaml"])
	mounts := map[string]string{"data": volume, "config": filepath.Dir(config)}
	changes := []string{"=0.0.0.0", "=" + host, fmt.Sprint("=", container.Ports[0].ContainerPort), "=" + port}
	for _, mount := range container.VolumeMounts {
		changes = append(changes, "="+mount.MountPath+"/", "="+mounts[mount.Name]+"/")
	}
	berth.Spec.Args = nil
	for _, arg := range container.Args {
		berth.Spec.Args = append(berth.Spec.Args, strings.NewReplacer(changes...).Replace(arg))
	}
	for _, variable := range container.Env {
		berth.Spec.Env = append(berth.Spec.Env, strings.NewReplacer(changes...).Replace(variable.Name+"="+variable.Value))
	}
	berth.Launch()
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		berth.WaitURL(strings.ToLower(string(probe.HTTPGet.Scheme)) + "://" + berth.Addr + probe.HTTPGet.Path)
	}
	t.Cleanup(func() {
		if strings.Contains(berth.Output(), "is forbidden") {
			t.Error("the chart's roles lack something that Berth asked for")
		}
	})
	return replica{berth, account, "https://" + berth.Addr}
}

// exec runs berth as `kubectl exec` would: with the container's environment and no flags.
func (r replica) exec(t *testing.T, args ...string) string {
	t.Helper()
	output, err := process.Output(t.Context(), "env", slices.Concat(r.Spec.Env, []string{r.Spec.Path}, args)...)
	check(t, err)
	return output
}

func (r replica) get(t *testing.T, path, token string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, r.url+path, nil)
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(body)
}

func countIs(what string, got, want int) error {
	if got != want {
		return errors.Newf("%d %s, want %d", got, what, want)
	}
	return nil
}

func TestChartRolesSufficeForEveryExample(t *testing.T) {
	for _, example := range examples {
		t.Run(example.name, func(t *testing.T) {
			c := cluster.New(t)
			r := install(t, c, "")
			if example.name == "volumes" {
				c.StartControllers("persistentvolume-binder-controller")
			}
			c.CreateYAML(readFile(t, example.file()))
			// The losers come last, since a pod whose devices take long to allocate may be overtaken.
			var losers []*corev1.Pod
			for name := range example.pending {
				pod := c.GetPod(name)
				c.Delete(pod)
				losers = append(losers, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels}, Spec: pod.Spec})
			}
			berth := startReplica(t, c, r, cluster.BerthOptions{})
			for pod, node := range example.bound {
				if got := c.WaitBound(pod); got != node {
					t.Errorf("%s is on %s, want %s", pod, got, node)
				}
				c.Eventually(func() error {
					events, err := c.Client.CoreV1().Events("").List(t.Context(),
						metav1.ListOptions{FieldSelector: "reason=Scheduled,involvedObject.name=" + pod})
					check(t, err)
					return countIs("Scheduled events for "+pod, len(events.Items), 1)
				})
			}
			for _, pod := range losers {
				c.Create(pod)
			}
			for pod, reason := range example.pending {
				c.WaitPending(pod, reason)
			}
			berth.exec(t, "verify")
		})
	}
}

func TestChartFailsOverOnExternalNATS(t *testing.T) {
	c := cluster.New(t)
	// The servers do not sync, so the replicas start only because the values accept that.
	nats := c.StartNATSWith(3, "sync_interval: 2m", "")
	options := cluster.BerthOptions{NATSURL: nats.URL()}
	r := install(t, c, fmt.Sprintf("{replicas: 2, nats: {url: %q, stream: prod, monitorURL: %q, allowUnsynced: true}, retention: {age: 168h, size: 1Gi}}",
		nats.URL(), nats.MonitorURL()))
	schedule := func(name string) {
		pod := cluster.Pod(name, "1", "")
		pod.Spec.SchedulerName = "berth"
		c.Create(pod)
		c.WaitBound(name)
	}
	c.Create(cluster.Node("a", "4", "8Gi"))
	leader := startReplica(t, c, r, options)
	leader.WaitOutput("NATS acknowledges writes before it syncs them")
	schedule("before")
	standby := startReplica(t, c, r, options)
	standby.Log.Args = []string{"--nats-stream=prod"}
	check(t, leader.Stop())
	schedule("after")
	standby.exec(t, "verify")
}

func TestChartShadowOnlyReads(t *testing.T) {
	c := cluster.New(t)
	r := install(t, c, "shadow: true")
	c.Create(cluster.Node("small", "2", "4Gi"), cluster.Node("large", "16", "32Gi"))
	shadow := startReplica(t, c, r, cluster.BerthOptions{Shadow: true})
	c.StartKubeScheduler("")
	c.Create(cluster.Pod("p", "1", "1Gi"))
	c.WaitBound("p")
	c.Eventually(func() error {
		return countIs("verdicts", strings.Count(shadow.exec(t, "log", "-o", "json"), `"type":"Verdict"`), 1)
	})
	var summary struct{ Top int }
	check(t, json.Unmarshal([]byte(shadow.exec(t, "shadow", "-o", "json")), &summary))
	check(t, countIs("bindings that Berth agrees with", summary.Top, 1))

	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}
	review, err := shadow.account.Client.AuthorizationV1().SelfSubjectRulesReviews().Create(t.Context(), review, metav1.CreateOptions{})
	check(t, err)
	for _, rule := range review.Status.ResourceRules {
		writes := slices.ContainsFunc(rule.Verbs, func(verb string) bool { return verb != "get" && verb != "list" && verb != "watch" })
		stored := slices.ContainsFunc(rule.Resources, func(resource string) bool { return !strings.HasSuffix(resource, "reviews") })
		if writes && stored || slices.Contains(rule.Resources, "secrets") {
			t.Errorf("the shadow may %v %v", rule.Verbs, rule.Resources)
		}
	}
}

func TestEachAlertHasItsMetricsAndARunbook(t *testing.T) {
	c := cluster.New(t)
	r := install(t, c, "monitoring: {enabled: true, serviceAccount: {name: prometheus, namespace: default}}")
	berth := startReplica(t, c, r, cluster.BerthOptions{})
	c.CreateYAML(readFile(t, examples[0].file()))
	c.WaitBound("checkout")
	prometheus, err := c.ServiceAccount(t.Context(), "default", "prometheus")
	check(t, err)
	status, metrics := berth.get(t, "/metrics", prometheus.Config.BearerToken)
	if status != http.StatusOK {
		t.Fatalf("Prometheus got %d: %s", status, metrics)
	}

	runbook := readFile(t, root+"docs/operations.md")
	for _, rule := range alertRules(t) {
		if !strings.Contains(runbook, rule.Alert) {
			t.Errorf("docs/operations.md does not say what to do about %s", rule.Alert)
		}
		// The metrics of berth seal and berth audit are checked in those commands' tests.
		for _, match := range regexp.MustCompile(`(\w+)\{job="berth"`).FindAllStringSubmatch(rule.Expr, -1) {
			name := match[1]
			served := name == "up" || regexp.MustCompile(`(?m)^`+name+`[{ ]`).MatchString(metrics)
			if !served {
				t.Errorf("%s reads %s, which Berth does not serve", rule.Alert, name)
			}
		}
	}
}
