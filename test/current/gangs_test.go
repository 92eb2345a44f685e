//go:build current

package current

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const trainingJob = `
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 3
  completions: 3
  scheduling: {schedulingPolicy: {gang: {}}}
  template:
    spec:
      priorityClassName: high
      restartPolicy: Never
      containers: [{name: c, image: i, resources: {requests: {cpu: "2"}}}]
`

// waitGroupSays waits until the only PodGroup's first condition has a text in "STATUS REASON: MESSAGE".
func waitGroupSays(c *cluster.Cluster, text string) {
	c.Eventually(func() error {
		const fields = "{.items[*].status.conditions[0].status} {.items[*].status.conditions[0].reason}: {.items[*].status.conditions[0].message}"
		if says := c.Kubectl("get", "podgroups", "-o", "jsonpath="+fields); !strings.Contains(says, text) {
			return errors.Newf("the group says %q", says)
		}
		return nil
	})
}

func boundPods(c *cluster.Cluster) (names []string) {
	for _, pod := range c.Pods() {
		if pod.Spec.NodeName != "" {
			names = append(names, pod.Name)
		}
	}
	return names
}

func TestAJobRunsAsAGang(t *testing.T) {
	const gates = "GenericWorkload=true,WorkloadWithJob=true"
	c := cluster.NewWith(t, cluster.Options{APIServerFlags: map[string]string{"feature-gates": gates, "runtime-config": "api/all=true"}})
	victim := cluster.Pod("victim", "2", "")
	victim.Spec.NodeName = "a"
	c.Create(cluster.PriorityClass("high", 1000), cluster.Node("a", "4", "8Gi"), victim)
	c.StartControllers("job-controller", "--feature-gates", gates)
	berth := c.StartBerth(cluster.BerthOptions{})
	c.CreateYAML(trainingJob)

	// Preemption would make room for only two.
	waitGroupSays(c, "needs 3 pods; 1 fit. The other 2 lack cpu.")
	if bound := boundPods(c); len(bound) != 1 || c.GetPod("victim").DeletionTimestamp != nil {
		t.Fatalf("%v are bound, and the victim is %+v", bound, c.GetPod("victim").ObjectMeta)
	}

	c.Create(cluster.Node("b", "2", "8Gi"))
	evicted := c.WaitPod("victim", "terminating", func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	if got := evicted.Status.Conditions[0].Message; got != "default-scheduler: preempting to accommodate a higher priority podgroup" {
		t.Errorf("the victim is told %q", got)
	}
	uid := c.Kubectl("get", "podgroups", "-o", "jsonpath={.items[0].metadata.uid}")
	c.Eventually(func() error {
		events, err := c.Client.CoreV1().Events("").List(t.Context(), metav1.ListOptions{FieldSelector: "reason=Preempted"})
		if err == nil && (len(events.Items) != 1 || !strings.HasPrefix(events.Items[0].Message, "Preempted by podgroup "+uid+" on node cluster")) {
			return errors.Newf("the Events are %v", events.Items)
		}
		return err
	})
	if bound := boundPods(c); len(bound) != 1 {
		t.Fatalf("%v are bound before the victim is gone", bound)
	}

	c.Delete(victim)
	c.WaitAllBound()
	waitGroupSays(c, "True Scheduled")
	metrics := scrape(t, berth)
	for _, series := range []string{
		`scheduler_podgroup_schedule_attempts_total{profile="default-scheduler",result="scheduled"} 1`,
		`scheduler_schedule_attempts_total{profile="default-scheduler",result="scheduled"} 3`,
		`scheduler_workload_preemption_attempts_total{result="Success"} 1`,
		`scheduler_workload_preemption_victims_sum 1`,
		`scheduler_preemption_victims_sum 0`,
	} {
		if !strings.Contains(metrics, "\n"+series+"\n") {
			t.Errorf("/metrics lacks %s", series)
		}
	}
}

func scrape(t *testing.T, berth *cluster.Berth) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+berth.Addr+"/metrics", nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func TestGroupsThatAreServedOnlyAsAlpha(t *testing.T) {
	flags := map[string]string{"feature-gates": "GenericWorkload=true", "runtime-config": "scheduling.k8s.io/v1alpha3=true"}
	c := cluster.NewWith(t, cluster.Options{APIServerFlags: flags})
	c.StartBerth(cluster.BerthOptions{}).WaitReady()
	c.CreateYAML("{apiVersion: scheduling.k8s.io/v1alpha3, kind: PodGroup, metadata: {name: train}, spec: {schedulingPolicy: {gang: {minCount: 2}}}}")
	c.Create(cluster.Node("a", "2", "8Gi"))
	for i := range 2 {
		member := cluster.Pod(fmt.Sprint("train-", i), "1", "")
		member.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: new("train")}
		c.Create(member)
	}
	c.WaitAllBound()
	waitGroupSays(c, "True Scheduled")
}
