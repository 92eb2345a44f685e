package deploy

import (
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// asDefaultScheduler are the values of a release that replaces kube-scheduler.
const asDefaultScheduler = `
config:
  profiles: [{schedulerName: default-scheduler}]
  leaderElection: {retryPeriod: 250ms}
placement: {nodeNames: [control-1]}
`

func TestChartServesDefaultSchedulerOnlyWithKubeSchedulersLease(t *testing.T) {
	for _, setup := range []struct {
		name, values string
		// namespace and lease are where kube-scheduler holds its lease.
		namespace, lease string
	}{
		{name: "usual", namespace: "kube-system", lease: "kube-scheduler"},
		{name: "renamed", values: "lease: {kubeScheduler: kube-public/placer}", namespace: "kube-public", lease: "placer"},
	} {
		t.Run(setup.name, func(t *testing.T) {
			c := cluster.New(t)
			c.Create(cluster.Node("a", "4", "8Gi"))
			kubeScheduler := c.StartKubeScheduler("leaderElection: {leaderElect: true}",
				"--leader-elect-resource-namespace="+setup.namespace, "--leader-elect-resource-name="+setup.lease)
			c.Create(cluster.Pod("first", "1", ""))
			c.WaitBound("first")

			// A ready replica either leads or stands by.
			berth := startReplica(t, c, install(t, c, asDefaultScheduler+setup.values), cluster.BerthOptions{})
			if strings.Contains(berth.Output(), "msg=leading") {
				t.Fatal("Berth schedules default-scheduler's pods while kube-scheduler does")
			}

			check(t, kubeScheduler.Stop())
			c.Create(cluster.Pod("second", "1", ""))
			c.WaitBound("second")
			lease, err := c.Client.CoordinationV1().Leases(setup.namespace).Get(t.Context(), setup.lease, metav1.GetOptions{})
			check(t, err)
			holder := ptr.Deref(lease.Spec.HolderIdentity, "")
			leader := regexp.MustCompile(`msg=leading identity=(\S+)`).FindStringSubmatch(berth.Output())
			if leader == nil || !strings.HasPrefix(holder, leader[1]) {
				t.Errorf("the lease is held by %q, and Berth said %q", holder, leader)
			}
		})
	}
}

func TestChartCreatesKubeSchedulersLeaseIfThereIsNone(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "4", "8Gi"), cluster.Pod("p", "1", ""))
	// A profile with no name is default-scheduler too.
	r := install(t, c, "{config: {profiles: [{}]}, placement: {nodeNames: [control-1]}}")
	startReplica(t, c, r, cluster.BerthOptions{})
	c.WaitBound("p")
	_, err := c.Client.CoordinationV1().Leases("kube-system").Get(t.Context(), "kube-scheduler", metav1.GetOptions{})
	check(t, err)
}
