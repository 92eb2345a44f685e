package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestMain(m *testing.M) { cluster.Main(m) }

const stubborn = `
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: team}, spec: {ports: [{port: 80}]}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1}, status: {disruptionsAllowed: 2}}
---
apiVersion: v1
kind: Pod
metadata: {name: held, namespace: team, finalizers: [example.com/hold]}
spec: {nodeName: gone, containers: [{name: c, image: i}]}
status: {phase: Running}
`

func TestEachTestStartsEmpty(t *testing.T) {
	for _, turn := range []string{"first", "second"} {
		t.Run(turn, func(t *testing.T) {
			c := cluster.New(t)
			c.CreateYAML(stubborn)
			if phase := c.GetPod("team/held").Status.Phase; phase != corev1.PodRunning {
				t.Errorf("the pod's status was not written: phase %s", phase)
			}
		})
	}
}

func TestIdentitiesHaveNoRightsOfTheirOwn(t *testing.T) {
	c := cluster.New(t)
	user, err := c.User("alice")
	if err != nil {
		t.Fatal(err)
	}
	account, err := c.ServiceAccount(t.Context(), "default", "robot")
	if err != nil {
		t.Fatal(err)
	}
	for name, identity := range map[string]cluster.Identity{"alice": user, "default:robot": account} {
		_, err := identity.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s listed nodes: %v", name, err)
		}
	}
}

func TestKubernetesComponentsRun(t *testing.T) {
	c := cluster.New(t)
	c.StartControllers("replicaset-controller")
	c.StartKubeScheduler("")
	c.Create(cluster.Node("a", "1", "1Gi"), cluster.Pod("small", "1", ""), cluster.Pod("large", "2", ""))
	if node := c.WaitBound("small"); node != "a" {
		t.Errorf("bound to %s", node)
	}
	c.WaitPending("large", "Insufficient cpu")
}

func TestNATSServersComeBack(t *testing.T) {
	nats := cluster.New(t).StartNATS(3, "")
	nats.Servers[0].Kill()
	nats.Servers[0].Start()
	nats.Servers[0].WaitOutput("Server is ready")
}

// witness stands in for a test whose failure is expected.
type witness struct {
	testing.TB
	failures []string
}

func (w *witness) Error(args ...any) { w.failures = append(w.failures, fmt.Sprint(args...)) }

func (w *witness) Errorf(format string, args ...any) { w.Error(fmt.Sprintf(format, args...)) }

func TestTheClosingChecksCanFail(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	for want, plant := range map[string]func(*cluster.Cluster){
		"node a is overcommitted: cpu 2 of 1": func(c *cluster.Cluster) {
			pod := cluster.Pod("p", "2", "")
			pod.Spec.NodeName = "a"
			c.Create(cluster.Node("a", "1", "1Gi"), pod)
		},
		"unexpected goroutines": func(*cluster.Cluster) { go func() { <-release }() },
	} {
		w := &witness{}
		t.Run(want, func(t *testing.T) {
			w.TB = t
			plant(cluster.New(w))
		})
		if len(w.failures) != 1 || !strings.Contains(w.failures[0], want) {
			t.Errorf("want one failure with %q, got %q", want, w.failures)
		}
	}
}
