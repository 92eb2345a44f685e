//go:build current

package current

import (
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// No provisioner runs, so the pod db waits for its volume until a test makes it.
const podThatWaitsForAVolume = `
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: default}
spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: db, namespace: default}
spec:
  containers: [{name: main, image: app, resources: {requests: {cpu: "2"}}}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
`

const madeVolume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: made}
spec:
  storageClassName: disk
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: made}
  claimRef: {namespace: default, name: data}
`

func startWithAWaitingPod(t *testing.T) (*cluster.Cluster, *cluster.Berth) {
	c := cluster.New(t)
	c.Create(cluster.Node("a", "2", "8Gi"))
	c.CreateYAML(podThatWaitsForAVolume)
	berth := c.StartBerth(cluster.BerthOptions{})
	c.WaitPod("db", "nominated to a", func(pod *corev1.Pod) bool { return pod.Status.NominatedNodeName == "a" })
	return c, berth
}

// makeVolume plays the provisioner and the PV controller.
func makeVolume(c *cluster.Cluster) {
	c.CreateYAML(madeVolume)
	c.Kubectl("patch", "pvc", "data", "-p", `{"metadata":{"annotations":{"pv.kubernetes.io/bind-completed":"yes"}},"spec":{"volumeName":"made"}}`)
}

func TestAPodIsNominatedWhileItsVolumeIsMade(t *testing.T) {
	c, berth := startWithAWaitingPod(t)
	if conditions := c.GetPod("db").Status.Conditions; len(conditions) > 0 {
		t.Errorf("the nomination came with the conditions %v", conditions)
	}
	// The next leader inherits a decision whose pod has moved to another version.
	berth.Kill()
	berth.Start()
	makeVolume(c)
	c.WaitBound("db")
	if nominated := c.GetPod("db").Status.NominatedNodeName; nominated != "" {
		t.Errorf("the bound pod is still nominated to %s", nominated)
	}
	if decisions := berth.Log.Run("log", "--type", "Decision").Stdout; strings.Count(decisions, "default/db") != 1 {
		t.Errorf("the pod was not bound by its first decision:\n%s", decisions)
	}
}

func TestAPodThatWaitsForItsVolumeIsPreemptedButNotDeleted(t *testing.T) {
	c, berth := startWithAWaitingPod(t)
	urgent := cluster.Pod("urgent", "2", "1Gi")
	urgent.Spec.PriorityClassName = "high"
	c.Create(cluster.PriorityClass("high", 1000))
	c.Create(urgent)
	c.WaitBound("urgent")
	c.WaitPending("db", "Insufficient cpu")
	if db := c.GetPod("db"); db.DeletionTimestamp != nil || db.Status.NominatedNodeName != "" || len(db.Status.Conditions) != 1 {
		t.Errorf("the victim is not simply pending: deleted at %v, with the status %+v", db.DeletionTimestamp, db.Status)
	}
	waitForNote(t, c, "db", "Preempted by pod "+string(c.GetPod("urgent").UID)+" on node a (in kube-scheduler memory).")
	waitForNote(t, c, "db", `running PreBind plugin "VolumeBinding": preempted by DefaultPreemption`)
	if story := berth.Log.Run("explain", "db").Stdout; !strings.Contains(story, "lost its room on a") {
		t.Errorf("explain does not tell of the preemption:\n%s", story)
	}

	makeVolume(c)
	c.Kubectl("delete", "pod", "urgent", "--force")
	c.WaitBound("db")
}

// waitForNote waits for an Event about the pod whose note begins so.
func waitForNote(t *testing.T, c *cluster.Cluster, pod, note string) {
	c.Eventually(func() error {
		events, err := c.Client.EventsV1().Events(metav1.NamespaceDefault).List(t.Context(), metav1.ListOptions{})
		if err != nil {
			return errors.WithStack(err)
		}
		for i := range events.Items {
			if event := &events.Items[i]; event.Regarding.Name == pod && strings.HasPrefix(event.Note, note) {
				return nil
			}
		}
		return errors.Newf("%s has no Event that says %q", pod, note)
	})
}
