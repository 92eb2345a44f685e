package binder

import (
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/berth-scheduler/berth/eventlog"
)

func TestAnInheritedBindingIsFencedAtAnyVersionThatAnEarlierLeaderMayHaveSent(t *testing.T) {
	const decided, logged = 10, 12
	for current, wantsFence := range map[int]bool{decided: true, logged: true, logged + 1: false} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p", ResourceVersion: strconv.Itoa(current)}}
		client := fake.NewClientset(pod)
		inherited := order(1, "p", eventlog.ActionBind)
		inherited.Node = "a"
		inherited.Version = decided
		inherited.Inherited = true
		inherited.LoggedVersion = logged
		inherited.Withdrawal = "the node is gone"
		b := New(Options{Client: client})
		b.Submit(inherited)
		b.Start(nil, now)[0].Run(t.Context())

		fenced := false
		for _, action := range client.Actions() {
			fenced = fenced || action.Matches("patch", "pods")
		}
		if fenced != wantsFence {
			t.Errorf("at version %d, that the pod was fenced is %t", current, fenced)
		}
	}
}
