package volumes

import (
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const namespace = metav1.NamespaceDefault

func TestMain(m *testing.M) { cluster.Main(m) }

// startPVController resyncs all the time. Only a resync binds a claim to a volume that was made for it without its UID.
func startPVController(c *cluster.Cluster) {
	c.StartControllers("persistentvolume-binder-controller", "--pvclaimbinder-sync-period=200ms")
}

func class(name, provisioner string) *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: provisioner, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
}

func size() corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
}

func volume(name, class, node string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: class, Capacity: size(), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/" + name}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
			}}}},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeAvailable},
	}
}

// createUser creates a claim and a pod that uses it, both of one name.
func createUser(c *cluster.Cluster, name, class, cpu string) *corev1.Pod {
	pod := cluster.Pod(name, cpu, "")
	pod.Spec.Volumes = []corev1.Volume{{
		Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}},
	}}
	c.Create(&corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &class, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{Requests: size()},
		},
	}, pod)
	return pod
}

func waitSelected(t *testing.T, c *cluster.Cluster, name, node string) {
	t.Helper()
	c.Eventually(func() error {
		claim, err := c.Client.CoreV1().PersistentVolumeClaims(namespace).Get(t.Context(), name, metav1.GetOptions{})
		if err == nil && claim.Annotations[volumehelpers.AnnSelectedNode] != node {
			return errors.Newf("claim %s has not selected %s: %v", name, node, claim.Annotations)
		}
		return err
	})
}

func waitClaimRef(t *testing.T, c *cluster.Cluster, name, claim string) {
	t.Helper()
	c.Eventually(func() error {
		pv, err := c.Client.CoreV1().PersistentVolumes().Get(t.Context(), name, metav1.GetOptions{})
		if err == nil && (pv.Spec.ClaimRef == nil || pv.Spec.ClaimRef.Name != claim) {
			return errors.Newf("volume %s is not for %s: %v", name, claim, pv.Spec.ClaimRef)
		}
		return err
	})
}

// provision does a provisioner's part.
func provision(c *cluster.Cluster, claim, class, node string) {
	pv := volume("made-for-"+claim, class, node)
	pv.Spec.ClaimRef, pv.Status = &corev1.ObjectReference{Namespace: namespace, Name: claim}, corev1.PersistentVolumeStatus{}
	c.Create(pv)
}

// attempt is a logged decision to bind. Its outcome is nil while it is open.
type attempt struct {
	*eventlog.Decision
	outcome *eventlog.Outcome
}

func attempts(t *testing.T, berth *cluster.Berth) (all []*attempt) {
	t.Helper()
	log, err := stream.ReadDir(t.Context(), berth.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	bySeq := map[uint64]*attempt{}
	for event, err := range eventlog.Events(t.Context(), log, eventlog.Position{}) {
		if err != nil {
			t.Fatal(err)
		}
		if decision, ok := event.Body.(*eventlog.Decision); ok && decision.Action == eventlog.ActionBind {
			bySeq[event.Seq] = &attempt{Decision: decision}
			all = append(all, bySeq[event.Seq])
		} else if outcome, ok := event.Body.(*eventlog.Outcome); ok && bySeq[outcome.Decision] != nil {
			bySeq[outcome.Decision].outcome = outcome
		}
	}
	return all
}

func waitFailure(t *testing.T, c *cluster.Cluster, berth *cluster.Berth, pod, text string) {
	t.Helper()
	c.Eventually(func() error {
		for _, a := range attempts(t, berth) {
			if a.Pod.Name == pod && a.outcome != nil && a.outcome.Result != eventlog.ResultDone && strings.Contains(a.outcome.Error, text) {
				return nil
			}
		}
		return errors.Newf("no binding of %s has failed with %q", pod, text)
	})
}
