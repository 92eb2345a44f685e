package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

const (
	root      = "../../"
	chart     = root + "deploy/berth"
	namespace = "berth-system"
	// podControllers make the chart's pods. No pod is admitted under a quota until its controller has counted the others.
	podControllers = "statefulset-controller,resourcequota-controller"
)

func TestMain(m *testing.M) { cluster.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func runTool(t *testing.T, name string, args ...string) process.Result {
	t.Helper()
	path, err := tools.Find(t.Context(), name)
	check(t, err)
	result, err := process.Run(t.Context(), path, args...)
	check(t, err)
	return result
}

func template(t *testing.T, values string) process.Result {
	t.Helper()
	file := filepath.Join(t.TempDir(), "values.yaml")
	check(t, os.WriteFile(file, []byte(values), 0o600))
	return runTool(t, "helm", "template", "berth", chart, "--namespace", namespace, "--values", file)
}

// release is the chart's objects on a cluster.
type release struct {
	objects []runtime.Object
	// operator holds the Prometheus Operator's objects, which the API server does not know.
	operator []string
}

// install creates the chart's objects in a namespace that admits only the most restricted pods.
func install(t *testing.T, c *cluster.Cluster, values string) release {
	t.Helper()
	rendered := template(t, values)
	if rendered.Code != 0 {
		t.Fatal(rendered.Stderr)
	}
	var r release
	for document := range strings.SplitSeq(rendered.Stdout, "\n---\n") {
		if strings.Contains(document, "apiVersion: monitoring.coreos.com") {
			r.operator = append(r.operator, document)
			continue
		}
		objects, err := cluster.Decode(document)
		check(t, err)
		r.objects = append(r.objects, objects...)
	}
	c.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}})
	c.Create(r.objects...)
	return r
}

func objectsOf[T runtime.Object](r release) []T {
	var found []T
	for _, object := range r.objects {
		if typed, ok := object.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

func TestChartPassesLint(t *testing.T) {
	if result := runTool(t, "helm", "lint", "--strict", chart); result.Code != 0 {
		t.Error(result.Stdout, result.Stderr)
	}
}

func TestChartMakesPodsThatNeedNoBerth(t *testing.T) {
	for _, setup := range []struct {
		name, values string
		pods         int
	}{
		{"single", "", 1},
		{"shadow", "shadow: true", 1},
		{"highly available", `
replicas: 3
nats: {url: "tls://a:4222,tls://b:4222", stream: prod, secret: {name: nats, creds: user.creds, ca: ca.crt}}
retention: {age: 168h, size: 10Gi, archiveClaim: archive}
tlsSecret: serving
monitoring: {enabled: true, labels: {release: prometheus}}`, 3},
		{"the only scheduler", `
config: {profiles: [{schedulerName: default-scheduler}]}
nats: {secret: {name: nats, url: address}}
placement: {nodeNames: [master-1, master-2]}`, 2},
	} {
		t.Run(setup.name, func(t *testing.T) {
			c := cluster.New(t)
			r := install(t, c, setup.values)
			c.StartControllers(podControllers)
			c.Eventually(func() error { return countIs("pods", len(c.Pods()), setup.pods) })

			config := objectsOf[*corev1.ConfigMap](r)[0].Data["config.yaml"]
			for _, pod := range c.Pods() {
				served := strings.Contains(config, "schedulerName: "+pod.Spec.SchedulerName) && setup.name != "shadow"
				if served && pod.Spec.NodeName == "" {
					t.Errorf("pod %s waits for Berth to place it", pod.Name)
				}
			}
			for _, set := range objectsOf[*appsv1.StatefulSet](r) {
				pinned := set.Spec.Template.Spec.NodeName != ""
				if waits := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType; waits != pinned {
					t.Errorf("%s has the update strategy %q", set.Name, set.Spec.UpdateStrategy.Type)
				}
			}
			for _, document := range r.operator {
				check(t, yaml.UnmarshalStrict([]byte(document), new(map[string]any)))
			}
			if len(objectsOf[*appsv1.StatefulSet](r)[0].Spec.VolumeClaimTemplates) != 1 {
				t.Error("the data directory is not on a volume")
			}
		})
	}
}

func TestChartRunsTheSealerWhereItCanReachTheLog(t *testing.T) {
	const sealer = "seal: {keySecret: seal, publicKeys: [the-key], envSecret: aws, %s}\nmonitoring: {enabled: true}\n"
	for values, want := range map[string][]string{
		fmt.Sprintf(sealer, "claim: archive"): {"berth sealer"},
		fmt.Sprintf(sealer, "to: 's3://audit/prod'") + "nats: {url: 'nats://a:4222', secret: {name: nats, creds: user.creds}}": {"berth", "sealer"},
	} {
		t.Run(strings.Join(want, " and "), func(t *testing.T) {
			c := cluster.New(t)
			r := install(t, c, values)
			c.StartControllers(podControllers)
			c.Eventually(func() error { return countIs("pods", len(c.Pods()), len(want)) })
			var got []string
			for _, pod := range c.Pods() {
				var names []string
				for _, container := range pod.Spec.Containers {
					names = append(names, container.Name)
					hasKey := slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == "seal-keys" })
					if isSealer := container.Name == "sealer"; hasKey != isSealer || !isSealer && !slices.Contains(container.Args, "--sealer-key=the-key") {
						t.Errorf("%s has the arguments %v and the mounts %v", container.Name, container.Args, container.VolumeMounts)
					}
				}
				got = append(got, strings.Join(names, " "))
			}
			if !slices.Equal(got, want) || !strings.Contains(strings.Join(r.operator, ""), "kind: PodMonitor") {
				t.Errorf("the pods have the containers %q", got)
			}
		})
	}
}

func TestChartRefusesSetupsThatCannotWork(t *testing.T) {
	for values, want := range map[string]string{
		"replicas: 2":                                          "set nats.url",
		"placement: {nodeNames: [a, b]}":                       "set nats.url",
		"{shadow: true, replicas: 2}":                          "one replica",
		"config: {profiles: [{}]}":                             "wait for itself",
		"placement: {schedulerName: berth}":                    "wait for itself",
		"storage: {hostPath: /var/lib/berth}":                  "needs placement.nodeNames",
		"nats: {secret: {creds: user.creds}}":                  "needs both",
		"config: {leaderElection: {resourceName: x}}":          "lease.name",
		"nats: {url: a, secret: {name: s, url: u}}":            "not both",
		"nats: {url: 'nats://a:4222,nats://me:secret@b:4222'}": "nats.secret.url",
		"replica: 2": "replica",

		"tenants: {enabled: true, tlsSecret: mine}": "needs tenants.caBundle",
		"tenants: {enabled: true, caBundle: PEM}":   "needs tenants.tlsSecret",

		"seal: {to: 's3://audit/prod', keySecret: seal}":                  "seal.publicKeys",
		"seal: {to: 's3://audit/prod', publicKeys: [k]}":                  "seal.keySecret",
		"seal: {to: 's3://a/b', claim: c, keySecret: s, publicKeys: [k]}": "seal.to or seal.claim",

		asDefaultScheduler + "lease: {name: berth}":                                "must take kube-scheduler's lease",
		asDefaultScheduler + "lease: {kubeScheduler: placer}":                      "kubeScheduler",
		asDefaultScheduler + "extraArgs: [--leader-elect=false]":                   "the chart sets the lease",
		asDefaultScheduler + "extraArgs: [--leader-elect-resource-name, separate]": "the chart sets the lease",
	} {
		if result := template(t, values); result.Code == 0 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: exit status %d and %q, want a refusal with %q", values, result.Code, result.Stderr, want)
		}
	}
}
