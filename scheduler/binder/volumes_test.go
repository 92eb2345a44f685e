package binder

import (
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/berth-scheduler/berth/eventlog"
	st "github.com/berth-scheduler/berth/scheduler/internal/storage/storagetest"
)

// volumeTask gives the volume "pv", or a new one, to the claim "data" on node "a".
func volumeTask(client *fake.Clientset, volume string) *Task {
	decision := &eventlog.Decision{
		Pod: st.Ref("db"), Action: eventlog.ActionBind, Node: "a", Volumes: []eventlog.VolumeChoice{{Claim: st.Ref("data"), Volume: volume}},
	}
	return &Task{order: Order{Decision: decision, Subject: st.Pod("db", "", "data"), Inherited: true}, options: &Options{Client: client}}
}

func freeVolume() *corev1.PersistentVolume {
	return st.Volume("pv", "disk", 1, corev1.LabelHostname, "a")
}

func dataClaim() *corev1.PersistentVolumeClaim {
	claim := st.Claim("data", "disk", 1)
	claim.UID = st.Ref("data").UID
	return claim
}

func TestEditsToAVolumeDelayItsWriteAndNeverEndIt(t *testing.T) {
	client, edited := fake.NewClientset(freeVolume(), dataClaim()), true
	client.PrependReactor("patch", "persistentvolumes", func(clienttesting.Action) (bool, runtime.Object, error) {
		return edited, nil, apierrors.NewConflict(corev1.Resource("persistentvolumes"), "pv", errors.New("modified"))
	})
	task := volumeTask(client, "pv")
	task.Run(t.Context())
	if task.last.next != retry {
		t.Fatalf("the task does not retry: %+v", task.last.outcome)
	}
	edited = false
	task.last = runResult{}
	task.Run(t.Context())
	pv, err := client.CoreV1().PersistentVolumes().Get(t.Context(), "pv", metav1.GetOptions{})
	if err != nil || task.last.next != awaitVolumes || pv.Spec.ClaimRef == nil || pv.Spec.ClaimRef.UID != st.Ref("data").UID {
		t.Errorf("the task is not waiting for a claimed volume: %v, %+v", err, pv)
	}
}

func TestAChoiceThatNoLongerHoldsIsNotWritten(t *testing.T) {
	doomed, replaced := freeVolume(), dataClaim()
	doomed.DeletionTimestamp, replaced.UID = new(metav1.Unix(1, 0)), "later"
	for want, c := range map[string]struct {
		volume  string
		objects []runtime.Object
	}{
		`pv "pv" was taken by another claim`:               {"pv", []runtime.Object{st.For("other", freeVolume()), dataClaim()}},
		`pv "pv" is being deleted`:                         {"pv", []runtime.Object{doomed, dataClaim()}},
		`persistentvolumeclaims "data" not found`:          {"pv", []runtime.Object{freeVolume()}},
		`PVC "data" was replaced`:                          {"pv", []runtime.Object{freeVolume(), replaced}},
		`PVC "data" was bound to pv "other"`:               {"pv", []runtime.Object{freeVolume(), st.BoundTo("other", dataClaim())}},
		`PVC "data" is being provisioned for the node "b"`: {"", []runtime.Object{st.Selecting("b", dataClaim())}},
	} {
		client := fake.NewClientset(c.objects...)
		if err := volumeTask(client, c.volume).writeVolumes(t.Context()); err == nil || !definite(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the refusal %s", err, want)
		}
		for _, action := range client.Actions() {
			if action.GetVerb() != "get" {
				t.Errorf("%s: sent a %s", want, action.GetVerb())
			}
		}
	}
}
