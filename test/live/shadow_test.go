package live

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const readOnlyRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: shadow}]
`

func variedPod(dice *rand.Rand, name string) *corev1.Pod {
	app := fmt.Sprint("app", dice.IntN(3))
	pod := cluster.Pod(name, fmt.Sprint(100+dice.IntN(1500), "m"), fmt.Sprint(128+dice.IntN(3000), "Mi"), "app="+app)
	peers := &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	switch dice.IntN(4) {
	case 0:
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: "zone", WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: peers}}
	case 1:
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
			{Weight: 50, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: "zone", LabelSelector: peers}},
		}}}
	case 2:
		pod.Spec.NodeSelector = map[string]string{"zone": fmt.Sprint("z", dice.IntN(3))}
	}
	return pod
}

func TestAShadowAgreesWithKubeSchedulerAndWritesNothing(t *testing.T) {
	const nodes, pods = 30, 60
	c, dice := cluster.New(t), rand.New(rand.NewPCG(1, 2))
	c.CreateYAML(readOnlyRole)
	reader, err := c.User("shadow")
	must(t, err)
	for i := range nodes {
		c.Create(cluster.Node(fmt.Sprint("n", i), fmt.Sprint(4+dice.IntN(12)), fmt.Sprint(8+dice.IntN(56), "Gi"), fmt.Sprint("zone=z", i%3)))
	}
	// Both would be used if this were no shadow, and nothing listens at the extender's address.
	b := c.StartBerth(cluster.BerthOptions{Shadow: true, Kubeconfig: reader.Kubeconfig,
		Config: fmt.Sprintf("%s\nextenders: [{urlPrefix: 'http://%s', filterVerb: filter, bindVerb: bind}]", longLease, c.FreeAddr())})
	c.StartKubeScheduler("")
	b.WaitReady()
	for i := range pods {
		pod := variedPod(dice, fmt.Sprint("p", i))
		c.Create(pod)
		c.WaitBound(pod.Name)
	}
	waitLogged(t, c, b, fmt.Sprint("p", pods-1))

	events := eventsOf(t, b)
	verdicts := bodiesOf[*eventlog.Verdict](events)
	for _, v := range verdicts {
		if v.Agreement != eventlog.AgreementTop {
			t.Errorf("%+v", *v)
		}
	}
	if decisions := len(bodiesOf[*eventlog.Decision](events)); len(verdicts) != pods || decisions != 0 || bodiesOf[*eventlog.Epoch](events)[0].Mode != eventlog.ModeShadow {
		t.Errorf("%d verdicts and %d decisions, want a shadow's Epoch with %d and none", len(verdicts), decisions, pods)
	}
	waitMetric(t, c, b, `berth_shadow_verdicts_total{agreement="top"}`, pods)
	requests := regexp.MustCompile(`(?m)^rest_client_requests_total.*method="(\w+)"`).FindAllStringSubmatch(get(t, "http://"+b.Addr+"/metrics", "", http.StatusOK), -1)
	if len(requests) == 0 {
		t.Error("no requests were counted")
	}
	for _, request := range requests {
		if request[1] != http.MethodGet {
			t.Errorf("the shadow tried to write: %s", request[0])
		}
	}
}
