package binder

import (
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

func TestANominationThatFailsDoesNotStopTheBinding(t *testing.T) {
	denied := &apierrors.StatusError{ErrStatus: metav1.Status{Code: 400, Message: `admission webhook "guard" denied the request`}}
	for name, c := range map[string]struct {
		err   error
		tries int
	}{
		"denied":    {err: denied, tries: 1},
		"forbidden": {err: apierrors.NewForbidden(corev1.Resource("pods"), "db", errors.New("no")), tries: 1},
		"timed out": {err: apierrors.NewTimeoutError("slow", 0), tries: nominationTries},
	} {
		client := fake.NewClientset(freeVolume(), dataClaim())
		tries := 0
		client.PrependReactor("patch", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
			tries++
			return true, nil, c.err
		})
		task := volumeTask(client, "pv")
		task.order.Behaviours.NominatedNodeNameForExpectation = true
		task.Run(t.Context())
		for task.last.next == retry && tries <= nominationTries {
			task.last = runResult{}
			task.Run(t.Context())
		}
		if task.last.next != awaitVolumes || task.last.refusal != nil || tries != c.tries {
			t.Errorf("%s: after %d tries the task's run is %+v", name, tries, task.last)
		}
	}
}

func TestClaimsAreWrittenBeforeTheWaitForVolumesOnlySideBySide(t *testing.T) {
	for sideBySide, want := range map[bool]nextStep{false: awaitVolumes, true: awaitJoin} {
		task := volumeTask(fake.NewClientset(freeVolume(), dataClaim()), "pv")
		task.order.Claims = []eventlog.ClaimChoice{{Claim: st.Ref("gpu")}}
		task.order.Behaviours.PreBindsSideBySide = sideBySide
		task.Run(t.Context())
		if task.last.next != want {
			t.Errorf("side by side is %t, and the task's run is %+v", sideBySide, task.last)
		}
	}
}
