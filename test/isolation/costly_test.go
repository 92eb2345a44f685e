package isolation

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const tenant = "tenant"

// costlyPods are pods that the API server accepts, and that would take a careless scheduler minutes or for ever.
var costlyPods = []struct {
	name string
	grow func(*corev1.Pod)
}{
	{name: "10,000 spread constraints", grow: func(pod *corev1.Pod) {
		for i := range 10_000 {
			pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints,
				corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: fmt.Sprint("k", i), WhenUnsatisfiable: corev1.DoNotSchedule})
		}
	}},
	{name: "20,000 node selector terms", grow: func(pod *corev1.Pod) {
		selector := &corev1.NodeSelector{}
		for i := range 20_000 {
			requirement := corev1.NodeSelectorRequirement{Key: fmt.Sprint("k", i), Operator: corev1.NodeSelectorOpExists}
			selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{requirement}})
		}
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector}}
	}},
	{name: "30,000 anti-affinity terms, gated", grow: func(pod *corev1.Pod) {
		pod.Spec.Affinity = antiAffinityToAll(30_000)
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/wait"}}
	}},
	{name: "30,000 anti-affinity terms, bound", grow: func(pod *corev1.Pod) {
		pod.Spec.Affinity = antiAffinityToAll(30_000)
		pod.Spec.NodeName = "n0"
	}},
}

func antiAffinityToAll(terms int) *corev1.Affinity {
	anti := &corev1.PodAntiAffinity{}
	for i := range terms {
		anti.RequiredDuringSchedulingIgnoredDuringExecution = append(anti.RequiredDuringSchedulingIgnoredDuringExecution,
			corev1.PodAffinityTerm{TopologyKey: fmt.Sprint("k", i), LabelSelector: &metav1.LabelSelector{}, NamespaceSelector: &metav1.LabelSelector{}})
	}
	return &corev1.Affinity{PodAntiAffinity: anti}
}

// waitingPod is unlike any other, and fits nowhere: it is too large, or it seeks a pod that never comes.
func waitingPod(i int) *corev1.Pod {
	name := fmt.Sprint(tenant, "/waiting-", i)
	if i%2 == 1 {
		return cluster.Pod(name, fmt.Sprint(33_000+i, "m"), "", fmt.Sprint("app=waiting-", i))
	}
	pod := cluster.Pod(name, "1", "", fmt.Sprint("app=waiting-", i))
	absent := &metav1.LabelSelector{MatchLabels: map[string]string{"app": fmt.Sprint("absent-", i)}}
	pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: absent}},
	}}
	return pod
}

// createMany makes a number of objects, several at a time.
func createMany(t testing.TB, count int, create func(ctx context.Context, i int) error) {
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error { return create(ctx, i) })
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

func clusterWithNodes(t testing.TB, nodes int) *cluster.Cluster {
	c := cluster.NewWith(t, cluster.Options{})
	c.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tenant}})
	createMany(t, nodes, func(ctx context.Context, i int) error {
		return c.CreateObjects(ctx, cluster.Node(fmt.Sprint("n", i), "32", "128Gi"))
	})
	return c
}

// createCostly sends protobuf, in which these pods fit the API server's limit on a request.
func createCostly(t testing.TB, c *cluster.Cluster, name string, grow func(*corev1.Pod)) {
	pod := cluster.Pod(tenant+"/"+name, "", "")
	grow(pod)
	if _, err := c.Client.CoreV1().Pods(tenant).Create(t.Context(), pod, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
}

// BenchmarkBystanderBesideCostlyPods reports how long a pod of another namespace takes from its creation to its binding.
// The longest wait is the figure to watch, and should be under a second:
//
//	go test ./test/isolation -run '^$' -bench CostlyPods -benchtime 20x
func BenchmarkBystanderBesideCostlyPods(b *testing.B) {
	for _, costly := range costlyPods {
		b.Run(costly.name, func(b *testing.B) {
			c := clusterWithNodes(b, 500)
			c.StartBerth(cluster.BerthOptions{}).WaitReady()
			createCostly(b, c, "costly", costly.grow)
			timeBystanders(b, c, "bystander")
		})
	}
}

// BenchmarkBystanderBesideWaitingPods is the same beside 20,000 pods that fit none of 5,000 nodes.
func BenchmarkBystanderBesideWaitingPods(b *testing.B) {
	const waiting = 20_000
	c := clusterWithNodes(b, 5000)
	createMany(b, waiting, func(ctx context.Context, i int) error {
		_, err := c.Client.CoreV1().Pods(tenant).Create(ctx, waitingPod(i), metav1.CreateOptions{})
		return err
	})
	berth := c.StartBerth(cluster.BerthOptions{})
	berth.WaitReady()
	// The API server is then saturated with their conditions.
	b.Run("while they get their first answer", func(b *testing.B) {
		c.WaitPending(tenant+"/waiting-2000", "nodes are available")
		timeBystanders(b, c, "early")
	})
	c.WaitPending(fmt.Sprint(tenant, "/waiting-", waiting-1), "nodes are available")
	c.Eventually(func() error {
		events, err := c.Client.EventsV1().Events(tenant).List(b.Context(), metav1.ListOptions{Limit: 1})
		if err == nil && ptr.Deref(events.RemainingItemCount, 0)+1 < waiting {
			return errors.New("some pods have no Event yet")
		}
		return err
	})
	b.Run("after a namespace is created", func(b *testing.B) {
		c.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "other"}})
		timeBystanders(b, c, "late")
	})
	b.Run("after a restart, which tries them all again", func(b *testing.B) {
		berth.Kill()
		berth.Start()
		berth.WaitReady()
		timeBystanders(b, c, "restarted")
	})
}

func TestCostlyPodsStopNoOtherPodAlsoAfterARestart(t *testing.T) {
	c := clusterWithNodes(t, 50)
	berth := c.StartBerth(cluster.BerthOptions{})
	for i, costly := range costlyPods {
		createCostly(t, c, fmt.Sprint("costly-", i), costly.grow)
	}
	c.Create(cluster.Pod("before", "", ""))
	c.WaitBound("before")
	berth.Kill()
	berth.Start()
	c.Create(cluster.Pod("after", "", ""))
	c.WaitBound("after")
	// Setting a pod aside would have hidden a cost of ten seconds.
	if events := berth.Log.Run("log", "--type", "SetAside"); events.Code != 0 || strings.Contains(events.Stdout, "aside") {
		t.Errorf("an attempt ran long:\n%s%s", events.Stdout, events.Stderr)
	}
}
