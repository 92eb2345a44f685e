package isolation

import (
	"context"
	"net/http"
	"testing"

	"github.com/cockroachdb/errors"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const (
	pausedSeries   = `berth_namespace_paused{target_namespace="guarded",webhook="guard.example.com"} 1`
	refusalsSeries = `berth_admission_refusals_total{webhook="guard.example.com"}`
	// quickRetries lets a test see a namespace recover without waiting out the usual backoff.
	quickRetries = "\npodMaxBackoffSeconds: 1"
)

func TestAPodBehindADeadWebhookHoldsNoRoom(t *testing.T) {
	c := guardedCluster(t, "2")
	hook := installWebhook(t, c, webhookOptions{resources: bindingsAndStatus})
	berth := c.StartBerth(cluster.BerthOptions{Config: quickRetries})
	c.Create(cluster.Pod("guarded/app", "2", ""))
	awaitWebhookEvent(t, c, "guarded/app")
	awaitSeries(t, c, berth, refusalsSeries, true)

	mender := cluster.Pod("mender", "2", "")
	c.Create(mender)
	c.WaitBound("mender")
	awaitExplanation(c, berth, "guarded/app", webhookName)

	hook.remove()
	c.Delete(mender)
	c.WaitBound("guarded/app")
}

func TestACrowdBehindADeadWebhookStopsNoOtherNamespace(t *testing.T) {
	const crowd = 60
	c := guardedCluster(t, "2")
	hook := installWebhook(t, c, webhookOptions{resources: bindingsAndStatus})
	createGuardedCrowd(c, crowd)
	berth := c.StartBerth(cluster.BerthOptions{Config: smallWindow + quickRetries})
	c.Create(cluster.Pod("bystander", "1", ""))
	c.WaitBound("bystander")

	awaitSeries(t, c, berth, pausedSeries, true)
	c.Create(cluster.Pod("guarded/newcomer", "", ""))
	for _, pod := range []string{crowdMember(0), crowdMember(crowd - 1), "guarded/newcomer"} {
		awaitWebhookEvent(t, c, pod)
		awaitExplanation(c, berth, pod, webhookName, "The namespace guarded is paused")
	}

	hook.remove()
	c.WaitAllBound()
	awaitSeries(t, c, berth, pausedSeries, false)
}

func TestEveryPodOfAPausedNamespaceIsToldWhy(t *testing.T) {
	const crowd = 40
	c := guardedCluster(t, "2")
	installWebhook(t, c, webhookOptions{resources: []string{"pods/binding"}, review: denying(http.StatusForbidden)})
	createGuardedCrowd(c, crowd)
	berth := c.StartBerth(cluster.BerthOptions{Config: smallWindow})
	for i := range crowd {
		c.WaitPending(crowdMember(i), `admission webhook "guard.example.com" denied the request: not today`)
	}
	awaitSeries(t, c, berth, pausedSeries, true)

	for i := range crowd {
		c.Delete(cluster.Pod(crowdMember(i), "", ""))
	}
	awaitSeries(t, c, berth, pausedSeries, false)
}

func TestAWebhookThatHangsStopsNoOtherNamespaceAfterARestartEither(t *testing.T) {
	const crowd, window = 60, 25
	c := guardedCluster(t, "2")
	hook := installWebhook(t, c, webhookOptions{resources: append([]string{"events"}, bindingsAndStatus...), review: hanging, timeoutSeconds: 30})
	createGuardedCrowd(c, crowd)
	berth := c.StartBerth(cluster.BerthOptions{Config: smallWindow + quickRetries})
	hook.awaitCalls(c, window)
	c.Create(cluster.Pod("before", "", ""))
	c.WaitBound("before")

	berth.Kill()
	berth.Start()
	c.Create(cluster.Pod("after", "", ""), cluster.Pod("too-large", "100", ""))
	c.WaitBound("after")
	c.WaitPending("too-large", "Insufficient cpu")

	c.Delete(cluster.Pod("too-large", "", ""))
	hook.remove()
	c.WaitAllBound()
}

func TestAnInheritedBindingThatCannotBeFencedKeepsItsRoomAndSaysWhy(t *testing.T) {
	c := guardedCluster(t, "2")
	hook := installWebhook(t, c, webhookOptions{resources: bindingsAndStatus, review: hanging, timeoutSeconds: 30})
	c.Create(cluster.Pod("guarded/app", "2", ""))
	berth := c.StartBerth(cluster.BerthOptions{Config: quickRetries})
	hook.awaitCalls(c, 1)
	berth.Kill()
	hook.remove()

	hook = installWebhook(t, c, webhookOptions{resources: bindingsAndStatus})
	c.Create(cluster.Pod("rival", "2", ""))
	berth.Start()
	awaitWebhookEvent(t, c, "guarded/app")
	awaitExplanation(c, berth, "guarded/app", webhookName)
	c.WaitPending("rival", "Insufficient cpu")
	c.Delete(cluster.Pod("rival", "", ""))
	hook.remove()
	c.WaitBound("guarded/app")
}

func TestAPodIsBoundThoughAWebhookEditsItDuringEachBinding(t *testing.T) {
	c := guardedCluster(t, "2")
	c.StartBerth(cluster.BerthOptions{})
	for _, field := range []string{"annotations", "labels"} {
		hook := installWebhook(t, c, webhookOptions{resources: []string{"pods/binding"}, review: editing(c, field)})
		c.Create(cluster.Pod("guarded/"+field, "", ""))
		c.WaitBound("guarded/" + field)
		if calls := hook.calls.Load(); calls > 4 {
			t.Errorf("a webhook that edits %s was called %d times", field, calls)
		}
		hook.remove()
	}
}

func TestPodsOnOneClaimShareItsWrites(t *testing.T) {
	const crowd = 100
	c := guardedCluster(t, "2")
	// The webhook holds the first write after the allocation, until the test has seen a bystander pass the crowd.
	release := make(chan struct{})
	hook := installWebhook(t, c, webhookOptions{
		resources: []string{"resourceclaims/status"}, timeoutSeconds: 30,
		review: func(ctx context.Context, request *admissionv1.AdmissionRequest) *metav1.Status {
			if isAllocated(t, request.OldObject.Raw) {
				select {
				case <-release:
				case <-ctx.Done():
				}
			}
			return nil
		},
	})
	createClaimCrowd(c, crowd)
	publishDevice(c)
	c.StartBerth(cluster.BerthOptions{Config: "clientConnection: {qps: 50, burst: 1000}"})
	hook.awaitCalls(c, 2)
	c.Create(cluster.Pod("bystander", "", ""))
	c.WaitBound("bystander")
	close(release)
	c.WaitAllBound()
	if writes := hook.calls.Load(); writes > crowd/2 {
		t.Errorf("%d pods took %d writes to their claim", crowd, writes)
	}
}

func guardedVictim(c *cluster.Cluster) (preemptor *corev1.Pod) {
	victim := cluster.Pod("guarded/victim", "2", "")
	victim.Spec.NodeName = "a"
	victim.Spec.TerminationGracePeriodSeconds = new(int64(0))
	c.Create(cluster.PriorityClass("urgent", 1000), victim)
	preemptor = cluster.Pod("preemptor", "3", "")
	preemptor.Spec.PriorityClassName = "urgent"
	return preemptor
}

func TestAWebhookOnAVictimsStatusDoesNotProtectIt(t *testing.T) {
	c := guardedCluster(t, "3")
	preemptor := guardedVictim(c)
	installWebhook(t, c, webhookOptions{resources: bindingsAndStatus})
	c.StartBerth(cluster.BerthOptions{})
	c.Create(preemptor)
	c.WaitBound("preemptor")
}

func TestAPreemptorWhoseEvictionIsRefusedSaysSoAndKeepsNoRoom(t *testing.T) {
	c := guardedCluster(t, "3")
	preemptor := guardedVictim(c)
	installWebhook(t, c, webhookOptions{resources: []string{"pods"}, review: denying(http.StatusNotFound)})
	berth := c.StartBerth(cluster.BerthOptions{})
	c.Create(preemptor)
	c.WaitPending("preemptor", `the admission webhook "guard.example.com" refused the deletion of a victim`)
	awaitExplanation(c, berth, "preemptor", webhookName)
	c.Create(cluster.Pod("small", "1", ""))
	c.WaitBound("small")
}

func TestAPreemptorTurnsFromAVictimThatCannotBeDeleted(t *testing.T) {
	c := guardedCluster(t, "3")
	preemptor := guardedVictim(c)
	// The neighbour is the more important victim on a, and the pod on b is more important still.
	neighbour := func(name string) *corev1.Pod { return runningPod(name, "1", "a", "low") }
	c.Create(cluster.PriorityClass("low", 10), cluster.PriorityClass("middle", 20), neighbour("neighbour"))
	hook := installWebhook(t, c, webhookOptions{resources: []string{"pods"}, review: denying(http.StatusForbidden)})
	c.StartBerth(cluster.BerthOptions{Config: quickRetries})
	c.Create(preemptor)
	c.WaitPending("preemptor", "refused the deletion of a victim")

	c.Create(neighbour("replacement"))
	refusals := hook.calls.Load()
	c.Eventually(func() error {
		if hook.calls.Load() < refusals+2 {
			return errors.New("the preemptor has not tried twice more")
		}
		return nil
	})
	if _, err := c.Client.CoreV1().Pods("default").Get(t.Context(), "replacement", metav1.GetOptions{}); err != nil {
		t.Errorf("a pod was evicted for a preemption that was known to be refused: %v", err)
	}

	c.Create(runningPod("costlier", "3", "b", "middle"), cluster.Node("b", "3", "8Gi"))
	c.WaitBound("preemptor")
}

func runningPod(name, cpu, node, class string) *corev1.Pod {
	pod := cluster.Pod(name, cpu, "")
	pod.Spec.NodeName = node
	pod.Spec.PriorityClassName = class
	pod.Spec.TerminationGracePeriodSeconds = new(int64(0))
	return pod
}
