package live

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/tools"
	"github.com/berth-scheduler/berth/test/internal/workload"
)

// shadowAnswer is a part of what berth shadow prints as JSON.
type shadowAnswer struct {
	Verdict              string
	Sampling, Race, Real int
	Bindings, Top        int
	Differences          []struct {
		Kind, Plugin string
		Count        int
	}
	Preemptions, Pending struct{ Seen, Agreed int }
}

func shadowOf(t *testing.T, b *cluster.Berth, status int, args ...string) (s shadowAnswer) {
	t.Helper()
	result := b.Log.Run(append([]string{"shadow", "-o", "json"}, args...)...)
	if result.Code != status {
		t.Fatalf("berth shadow %v: exit status %d, want %d\n%s%s", args, result.Code, status, result.Stderr, b.Log.Run(append([]string{"shadow"}, args...)...).Stdout)
	}
	must(t, json.Unmarshal([]byte(result.Stdout), &s))
	return s
}

// wantDifferences takes each as "kind/plugin", in order.
func wantDifferences(t *testing.T, s shadowAnswer, want string) {
	t.Helper()
	var found []string
	for _, d := range s.Differences {
		found = append(found, d.Kind+"/"+d.Plugin)
	}
	if got := strings.Join(found, " "); got != want || s.Verdict != "different" {
		t.Errorf("the verdict is %q with the differences %q, want %q", s.Verdict, got, want)
	}
}

func configFlag(t *testing.T, c *cluster.Cluster, fields string) string {
	t.Helper()
	config, err := cluster.SchedulerConfig(fields, c.Kubeconfig)
	must(t, err)
	return "--config=" + c.WriteFile("other.yaml", config)
}

// withWeight is a configuration that differs from the default in one weight. The weight 0 disables the plugin's score.
func withWeight(plugin string, weight int) string {
	if weight == 0 {
		return fmt.Sprintf("profiles: [{plugins: {score: {disabled: [{name: %s}]}}}]", plugin)
	}
	return fmt.Sprintf("profiles: [{plugins: {score: {enabled: [{name: %s, weight: %d}]}}}]", plugin, weight)
}

// bindAtOnce creates pods in parallel, calls ready, and waits until the shadow has logged all bindings. It returns the
// flag that asks about just those.
func bindAtOnce(t *testing.T, c *cluster.Cluster, b *cluster.Berth, pods []*corev1.Pod, ready func()) (since string) {
	t.Helper()
	since = fmt.Sprint("--since=", len(eventsOf(t, b)))
	var group errgroup.Group
	group.SetLimit(16)
	for _, pod := range pods {
		group.Go(func() error {
			_, err := c.Client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
			return err
		})
	}
	must(t, group.Wait())
	ready()
	c.WaitAllBound()
	// The pods come through one watch, so this one is logged after them all.
	marker := cluster.Pod("after-"+pods[0].Name, "0", "0")
	marker.Spec.NodeName = "nowhere"
	c.Create(marker)
	waitLogged(t, c, b, marker.Name)
	return since
}

// BERTH_SHADOW_LARGE=1 runs it on 500 nodes.
func TestAShadowTellsSamplingAndRacesFromAChangedWeight(t *testing.T) {
	size := workload.Size{Nodes: 200, Pods: 750}
	if os.Getenv("BERTH_SHADOW_LARGE") != "" {
		size = workload.Size{Nodes: 500, Pods: 3000}
	}
	c := cluster.New(t)
	var pods []*corev1.Pod
	for object := range workload.Mixed(size).Objects {
		if pod, isPod := object.(*corev1.Pod); isPod {
			pods = append(pods, pod)
		} else {
			c.Create(object)
		}
	}
	b := c.StartBerth(cluster.BerthOptions{Shadow: true})
	b.WaitReady()
	third := len(pods) / 3

	// kube-scheduler finds a backlog at its start, and then more pods arrive.
	var peer *cluster.Server
	bindAtOnce(t, c, b, pods[:third], func() { peer = c.StartKubeScheduler("") })
	bindAtOnce(t, c, b, pods[third:2*third], func() {})
	same := shadowOf(t, b, 0)
	t.Logf("with the same configuration: %+v", same)
	if same.Verdict != "same" || same.Bindings != 2*third || same.Sampling == 0 || same.Sampling+same.Race != same.Bindings-same.Top {
		t.Errorf("want some sampling, and every disagreement explained: %+v", same)
	}
	for plugin, weight := range map[string]int{"NodeResourcesFit": 3, "NodeResourcesBalancedAllocation": 0} {
		wantDifferences(t, shadowOf(t, b, 1, configFlag(t, c, withWeight(plugin, weight))), "binding/"+plugin)
	}

	must(t, peer.Stop())
	c.StartKubeScheduler(withWeight("NodeResourcesBalancedAllocation", 10))
	since := bindAtOnce(t, c, b, pods[2*third:], func() {})
	changed := shadowOf(t, b, 1, since)
	t.Logf("with one weight changed: %+v", changed)
	wantDifferences(t, changed, "binding/NodeResourcesBalancedAllocation")
	shadowOf(t, b, 0, since, configFlag(t, c, withWeight("NodeResourcesBalancedAllocation", 10)))
	if size.Nodes == 500 {
		// So many bindings prove it even among those from before the change.
		wantDifferences(t, shadowOf(t, b, 1), "binding/NodeResourcesBalancedAllocation")
	}
}

func TestAShadowJudgesPreemptionsAndPendingPods(t *testing.T) {
	c := cluster.New(t)
	occupant := func(name, node, class string) *corev1.Pod {
		pod := cluster.Pod(name, "2", "1Gi")
		pod.Spec.NodeName = node
		pod.Spec.PriorityClassName = class
		pod.Spec.TerminationGracePeriodSeconds = new(int64(0))
		return pod
	}
	spare := cluster.Node("spare", "8", "8Gi")
	spare.Spec.Taints = []corev1.Taint{{Key: "spare", Effect: corev1.TaintEffectNoSchedule}}
	c.Create(cluster.PriorityClass("middle", 10), cluster.PriorityClass("high", 100), cluster.Node("a", "2", "8Gi"), cluster.Node("b", "2", "8Gi"), spare,
		occupant("cheap", "a", ""), occupant("dear", "b", "middle"))
	b := c.StartBerth(cluster.BerthOptions{Shadow: true})
	b.WaitReady()
	shadowOf(t, b, 2)
	peer := c.StartKubeScheduler("")
	c.Create(cluster.Pod("waits", "2", "1Gi", "app=waits"))
	c.WaitPending("waits", "Insufficient cpu")
	c.Create(occupant("urgent", "", "high"))
	waitLogged(t, c, b, "urgent")

	s := shadowOf(t, b, 0)
	if s.Preemptions.Seen != 1 || s.Preemptions.Agreed != 1 || s.Pending.Seen != 1 || s.Pending.Agreed != 1 {
		t.Errorf("want agreement on one preemption and one pending pod: %+v", s)
	}
	noPreemption := configFlag(t, c, "profiles: [{plugins: {postFilter: {disabled: [{name: DefaultPreemption}]}}}]")
	wantDifferences(t, shadowOf(t, b, 1, noPreemption), "preemption/DefaultPreemption")
	const noTaints = "profiles: [{plugins: {multiPoint: {disabled: [{name: TaintToleration}, {name: DefaultPreemption}]}}}]"
	wantDifferences(t, shadowOf(t, b, 1, configFlag(t, c, noTaints), "-l", "app=waits"), "pending/")

	// This scheduler ignores taints and never preempts.
	must(t, peer.Stop())
	c.StartKubeScheduler(noTaints)
	waitLogged(t, c, b, "waits")
	wantDifferences(t, shadowOf(t, b, 1), "binding/TaintToleration")
	pinned := occupant("pinned", "", "high")
	pinned.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "b"}
	c.Create(pinned)
	c.Eventually(func() error {
		if text := b.Log.Run("shadow", "--name=pin*").Stdout; !strings.HasPrefix(text, "Real difference: DefaultPreemption") {
			return errors.New(text)
		}
		return nil
	})
}

// No pod here has started, so kube-scheduler takes those of one priority in no fixed order.
func TestAShadowFindsNoDifferenceInABurstOfPreemptions(t *testing.T) {
	const nodes = 24
	c := cluster.New(t)
	c.Create(cluster.PriorityClass("high", 100))
	var preemptors []*corev1.Pod
	for i := range nodes {
		node := fmt.Sprint("n", i)
		c.Create(cluster.Node(node, "4", "8Gi"))
		// By name the large pod comes first, and by arrival the small ones.
		for _, occupant := range [][2]string{{"c", "1"}, {"b", "1"}, {"a", "2"}} {
			pod := cluster.Pod(node+occupant[0], occupant[1], "1Gi")
			pod.Spec.NodeName = node
			pod.Spec.TerminationGracePeriodSeconds = new(int64(0))
			c.Create(pod)
		}
		pod := cluster.Pod(fmt.Sprint("urgent", i), "2", "1Gi")
		pod.Spec.PriorityClassName = "high"
		preemptors = append(preemptors, pod)
	}
	b := c.StartBerth(cluster.BerthOptions{Shadow: true})
	b.WaitReady()
	bindAtOnce(t, c, b, preemptors, func() { c.StartKubeScheduler("") })
	if s := shadowOf(t, b, 0); s.Preemptions.Agreed == 0 || s.Bindings != nodes {
		t.Errorf("want %d bindings, and preemptions that agree: %+v", nodes, s)
	}
}

// From Kubernetes 1.35 kube-scheduler nominates these pods, so a shadow can tell when their nodes were chosen.
func TestAShadowJudgesANominatedPodByItsScores(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("large", "16", "32Gi"), cluster.Node("small", "2", "4Gi"))
	c.CreateYAML(`
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late}, provisioner: example.com/none, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, status: {phase: Available},
  spec: {storageClassName: late, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /disk}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: late, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
`)
	b := c.StartBerth(cluster.BerthOptions{Shadow: true})
	b.WaitReady()
	const packing = "profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]"
	c.StartKubeScheduler(packing)
	c.StartControllers("persistentvolume-binder-controller")
	pod := cluster.Pod("db", "1", "2Gi")
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
	c.Create(pod)
	waitLogged(t, c, b, "db")

	nominated := metric(t, b, `berth_shadow_verdicts_total{agreement="top"}`) == 1
	if nominated != (tools.DefaultRelease() != tools.DownloadedRelease) {
		t.Errorf("the logged verdict checked only the filters: %v", nominated)
	}
	wantDifferences(t, shadowOf(t, b, 1), "binding/NodeResourcesFit")
	if s := shadowOf(t, b, 0, configFlag(t, c, packing)); s.Bindings != 1 || s.Top != 1 || s.Preemptions.Seen != 0 {
		t.Errorf("want one binding that agrees, and no preemption: %+v", s)
	}
}
