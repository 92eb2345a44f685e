package volumes

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const driver = "disk.example.com"

func mustBeUnbound(t *testing.T, c *cluster.Cluster, pod string) {
	t.Helper()
	if node := c.GetPod(pod).Spec.NodeName; node != "" {
		t.Fatalf("%s was bound to %s before its volume", pod, node)
	}
}

func TestPodsThatWaitForVolumesHoldUpNoOther(t *testing.T) {
	const waiting = 100
	c := cluster.New(t)
	startPVController(c)
	c.Create(cluster.Node("a", "64", "64Gi"), class("disk", driver))
	c.StartBerth(cluster.BerthOptions{})
	for i := range waiting {
		createUser(c, fmt.Sprint("db-", i), "disk", "100m")
	}
	for i := range waiting {
		waitSelected(t, c, fmt.Sprint("db-", i), "a")
	}
	c.Create(cluster.Pod("web", "1", ""))
	c.WaitBound("web")
	provision(c, "db-99", "disk", "a")
	c.WaitBound("db-99")
	mustBeUnbound(t, c, "db-0")
}

func TestATimeoutFreesTheRoomAndKeepsTheSelectedNode(t *testing.T) {
	c := cluster.New(t)
	startPVController(c)
	c.Create(cluster.Node("a", "2", "4Gi"), class("disk", driver))
	berth := c.StartBerth(cluster.BerthOptions{Config: "profiles: [{pluginConfig: [{name: VolumeBinding, args: {bindTimeoutSeconds: 2}}]}]"})
	createUser(c, "db", "disk", "2")
	waitSelected(t, c, "db", "a")
	web := cluster.Pod("web", "2", "")
	c.Create(web)
	waitFailure(t, c, berth, "db", `running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded`)
	c.WaitBound("web")

	c.Create(cluster.Node("b", "2", "4Gi"))
	c.WaitPending("db", "1 Insufficient cpu, 1 node(s) didn't find available persistent volumes to bind")
	provision(c, "db", "disk", "a")
	c.Delete(web)
	if node := c.WaitBound("db"); node != "a" {
		t.Errorf("db is on %s, away from its volume", node)
	}
}

func TestAProvisionerGivesUp(t *testing.T) {
	c := cluster.New(t)
	startPVController(c)
	c.Create(cluster.Node("a", "2", "4Gi"), class("disk", driver))
	berth := c.StartBerth(cluster.BerthOptions{})
	createUser(c, "db", "disk", "2")
	waitSelected(t, c, "db", "a")
	c.Create(cluster.Node("roomy", "16", "4Gi"))
	c.Kubectl("annotate", "pvc", "db", volumehelpers.AnnSelectedNode+"-")
	waitFailure(t, c, berth, "db", `provisioning failed for PVC "db"`)
	waitSelected(t, c, "db", "roomy")
	provision(c, "db", "disk", "roomy")
	if node := c.WaitBound("db"); node != "roomy" {
		t.Errorf("db is on %s, away from its volume", node)
	}
}

func TestDeletingAWaitingPodFreesItsRoom(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "2", "4Gi"), class("disk", driver))
	c.StartBerth(cluster.BerthOptions{})
	db := createUser(c, "db", "disk", "2")
	waitSelected(t, c, "db", "a")
	c.Create(cluster.Pod("web", "2", ""))
	c.WaitPending("web", "Insufficient cpu")
	c.Delete(db)
	c.WaitBound("web")
}

func TestARestartGoesOnWaiting(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "2", "4Gi"), class("local", volumehelpers.NotSupportedProvisioner), class("disk", driver), volume("only", "local", "a"))
	createUser(c, "static", "local", "1")
	createUser(c, "dynamic", "disk", "1")
	berth := c.StartBerth(cluster.BerthOptions{})
	// With no PV controller, neither binding can complete.
	waitClaimRef(t, c, "only", "static")
	waitSelected(t, c, "dynamic", "a")

	berth.Kill()
	createUser(c, "rival", "local", "")
	c.Create(cluster.Pod("web", "1", ""))
	berth.Start()
	c.WaitPending("rival", "didn't find available persistent volumes to bind")
	c.WaitPending("web", "Insufficient cpu")
	mustBeUnbound(t, c, "static")
	mustBeUnbound(t, c, "dynamic")

	startPVController(c)
	provision(c, "dynamic", "disk", "a")
	c.WaitBound("static")
	c.WaitBound("dynamic")
	if n := len(attempts(t, berth)); n != 2 {
		t.Errorf("the log has %d decisions to bind, want only the 2 from before the restart", n)
	}
}

func TestAnEditedPodKeepsItsRoomWhileItsVolumeIsMade(t *testing.T) {
	c := cluster.New(t)
	startPVController(c)
	patient := cluster.PriorityClass("patient", 1000)
	patient.PreemptionPolicy = new(corev1.PreemptNever)
	c.Create(cluster.Node("a", "2", "4Gi"), class("disk", driver), patient)
	berth := c.StartBerth(cluster.BerthOptions{})
	createUser(c, "db", "disk", "2")
	waitSelected(t, c, "db", "a")
	batch := cluster.Pod("batch", "2", "")
	batch.Spec.PriorityClassName = patient.Name
	c.Create(batch)
	c.WaitPending("batch", "Insufficient cpu")

	c.Kubectl("annotate", "pod", "db", "example.com/seen=yes")
	c.Kubectl("patch", "pod", "db", "--subresource=status", "-p", `{"status":{"conditions":[{"type":"PodScheduled","status":"False","reason":"Waiting"}]}}`)
	provision(c, "db", "disk", "a")
	c.WaitBound("db")
	if n := len(attempts(t, berth)); n != 1 {
		t.Errorf("the log has %d decisions to bind, want only the first", n)
	}
}

func TestAWaitingPodThatAFinalizerKeepsFreesItsRoomOnceItIsDeletedOrPreempted(t *testing.T) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "2", "4Gi"), class("disk", driver), cluster.PriorityClass("urgent", 1000))
	c.StartBerth(cluster.BerthOptions{})
	waitWithFinalizer := func(name string) {
		createUser(c, name, "disk", "2")
		waitSelected(t, c, name, "a")
		c.Kubectl("patch", "pod", name, "-p", `{"metadata":{"finalizers":["example.com/tracking"]}}`)
	}

	waitWithFinalizer("deleted")
	next := cluster.Pod("next", "2", "")
	c.Create(next)
	c.WaitPending("next", "Insufficient cpu")
	c.Kubectl("delete", "pod", "deleted", "--wait=false")
	c.WaitBound("next")
	c.Delete(next)

	waitWithFinalizer("preempted")
	preemptor := cluster.Pod("preemptor", "2", "")
	preemptor.Spec.PriorityClassName = "urgent"
	c.Create(preemptor)
	c.WaitBound("preemptor")
}
