package live

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const groupCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: podgroups.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups}
  versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

// installCRD returns a function that removes the CRD with its objects. The test must call it, since the cluster is shared.
func installCRD(c *cluster.Cluster, kind eventlog.Kind) (remove func()) {
	resource := kind.Resource()
	file := c.WriteFile("crd.yaml", fmt.Sprintf(groupCRD, resource.Group, resource.Version))
	c.Kubectl("create", "--validate=false", "-f", file)
	removed := false
	remove = func() {
		if !removed {
			removed = true
			c.Kubectl("delete", "-f", file)
		}
	}
	return remove
}

func createGroup(t *testing.T, c *cluster.Cluster, kind eventlog.Kind, name, spec string) {
	group := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("spec: "+spec), &group.Object); err != nil {
		t.Fatal(err)
	}
	group.SetGroupVersionKind(kind.GroupVersionKind())
	group.SetName(name)
	c.Eventually(func() error { // a new CRD takes a moment to be served
		_, err := c.Dynamic.Resource(kind.Resource()).Namespace(metav1.NamespaceDefault).Create(t.Context(), group, metav1.CreateOptions{})
		return err
	})
}

func waitGroupStatus(t *testing.T, c *cluster.Cluster, resource schema.GroupVersionResource, name, text string) (status string) {
	c.Eventually(func() error {
		group, err := c.Dynamic.Resource(resource).Namespace(metav1.NamespaceDefault).Get(t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		status = fmt.Sprint(group.Object["status"])
		if !strings.Contains(status, text) {
			return errors.Newf("the status of %s is %s", name, status)
		}
		return nil
	})
	return status
}

func waitGroupEvent(t *testing.T, c *cluster.Cluster, name, reason, text string) {
	c.Eventually(func() error {
		selector := "involvedObject.kind=PodGroup,involvedObject.name=" + name + ",reason=" + reason
		events, err := c.Client.CoreV1().Events("").List(t.Context(), metav1.ListOptions{FieldSelector: selector})
		if err == nil && !strings.Contains(fmt.Sprint(events.Items), text) {
			return errors.Newf("the Events of %s are %v", name, events.Items)
		}
		return err
	})
}

func volcanoMember(name, scheduler string) *corev1.Pod {
	pod := cluster.Pod(name, "1", "")
	pod.Spec.SchedulerName = scheduler
	pod.Annotations = map[string]string{podgroup.VolcanoAnnotation: "train"}
	return pod
}

func TestAVolcanoGroupFromAdmissionToBelowItsMinimum(t *testing.T) {
	const kind = eventlog.KindVolcanoPodGroup
	c := cluster.New(t)
	c.Create(cluster.Node("a", "1", "8Gi"))
	berth := c.StartBerth(cluster.BerthOptions{Config: "profiles: [{schedulerName: volcano}]"})
	berth.WaitReady()
	defer installCRD(c, kind)()
	createGroup(t, c, kind, "malformed", "{minMember: two}")
	createGroup(t, c, kind, "train", `{minMember: 2, minResources: {cpu: "2"}, queue: research, priorityClassName: high}`)

	berth.WaitOutput("this PodGroup is malformed")
	waitGroupEvent(t, c, "train", "FieldIgnored", "spec.queue")
	if status := waitGroupStatus(t, c, kind.Resource(), "train", "by its minResources"); strings.Contains(status, "phase") {
		t.Errorf("a group without room has the status %s", status)
	}
	c.Create(cluster.Node("b", "1", "8Gi"))
	waitGroupStatus(t, c, kind.Resource(), "train", "phase:Inqueue")
	lost := volcanoMember("train-1", "volcano")
	c.Create(volcanoMember("train-0", "volcano"), lost)
	waitGroupStatus(t, c, kind.Resource(), "train", "phase:Running")
	waitGroupEvent(t, c, "train", "FieldIgnored", "spec.priorityClassName")

	c.Delete(lost)
	waitGroupStatus(t, c, kind.Resource(), "train", "default/train is below its minimum, with 1 bound and 1 more needed.")
	waitMetric(t, c, berth, `berth_gang_below_minimum{api_group="scheduling.volcano.sh",podgroup="train",target_namespace="default"}`, 1)
	c.Create(lost)
	waitGroupStatus(t, c, kind.Resource(), "train", "type:Scheduled")
	waitMetric(t, c, berth, `berth_gang_below_minimum{api_group="",podgroup="",target_namespace=""}`, 0)
}

func TestOnlyABerthThatServesVolcanoWritesThePhase(t *testing.T) {
	const kind = eventlog.KindVolcanoPodGroup
	c := cluster.New(t)
	defer installCRD(c, kind)()
	createGroup(t, c, kind, "train", "{minMember: 1}")
	c.Create(cluster.Node("a", "1", "8Gi"), volcanoMember("train-0", corev1.DefaultSchedulerName))
	c.StartBerth(cluster.BerthOptions{})
	if status := waitGroupStatus(t, c, kind.Resource(), "train", "type:Scheduled"); strings.Contains(status, "phase") {
		t.Errorf("the status is %s", status)
	}
}

func TestAGroupThatMayNotBeListedHoldsUpOnlyItsPods(t *testing.T) {
	const kind = eventlog.KindCoschedulingPodGroup
	c := cluster.New(t)
	removeCRD := installCRD(c, kind)
	defer removeCRD()
	createGroup(t, c, kind, "train", "{minMember: 2}")
	grant := func(name string, groups ...string) {
		meta := metav1.ObjectMeta{Name: name}
		c.Create(
			&rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{Verbs: []string{"*"}, APIGroups: groups, Resources: []string{"*"}}}},
			&rbacv1.ClusterRoleBinding{
				ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "no-groups"}},
			})
	}
	grant("built-in", "", "apps", "batch", "policy", "events.k8s.io", "node.k8s.io", "resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io")
	user, err := c.User("no-groups")
	if err != nil {
		t.Fatal(err)
	}
	member := func(name string) *corev1.Pod { return cluster.Pod(name, "1", "", podgroup.CoschedulingLabel+"=train") }
	c.Create(cluster.Node("a", "2", "8Gi"), member("train-0"), member("train-1"), cluster.Pod("lone", "1", ""))
	berth := c.StartBerth(cluster.BerthOptions{Kubeconfig: user.Kubeconfig})

	berth.WaitReady()
	berth.WaitOutput("Grant list and watch on podgroups.scheduling.x-k8s.io")
	c.WaitBound("lone")
	c.WaitPending("train-0", "which Berth may not list")

	grant("coscheduling", kind.Resource().Group)
	c.WaitPending("train-0", "default/train needs 2 pods; 1 fit.")
	waitGroupEvent(t, c, "train", "FailedScheduling", "default/train needs 2 pods; 1 fit.")

	removeCRD()
	c.WaitPending("train-0", "does not exist")
	berth.WaitReady()
}
