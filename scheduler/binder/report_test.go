package binder

import (
	"strconv"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/berth-scheduler/berth/eventlog"
)

// reportToChangingPod submits a report whose first patches meet a conflict. It returns the count of the patches.
func reportToChangingPod(conflicts int) (b *Binder, patches *int) {
	patches = new(int)
	client := fake.NewClientset()
	client.PrependReactor("*", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if action.GetVerb() == "patch" {
			*patches++
			if *patches <= conflicts {
				return true, nil, apierrors.NewConflict(corev1.Resource("pods"), "p", errors.New("it has changed"))
			}
		}
		pod := &corev1.Pod{}
		pod.ResourceVersion = strconv.Itoa(10 + *patches)
		return true, pod, nil
	})
	b = New(Options{Client: client})
	b.Submit(order(1, "p", eventlog.ActionReject))
	return b, patches
}

func runOnlyTask(t *testing.T, b *Binder) *eventlog.Outcome {
	t.Helper()
	tasks := b.Start(nil, now)
	if len(tasks) != 1 {
		t.Fatalf("%d tasks are ready", len(tasks))
	}
	tasks[0].Run(t.Context())
	return b.Finish(tasks[0], now)
}

func TestAReportFollowsItsPodOnlyToAVersionInTheLog(t *testing.T) {
	b, patches := reportToChangingPod(1)
	outcome := runOnlyTask(t, b)
	needs := b.TakeNeeds()
	if outcome != nil || *patches != 1 || len(needs) != 1 || needs[0].Version != 11 {
		t.Fatalf("after %d patches the outcome is %+v, and the needs are %+v", *patches, outcome, needs)
	}
	b.Confirm(needs[0])
	outcome = runOnlyTask(t, b)
	if outcome == nil || outcome.Result != eventlog.ResultDone {
		t.Errorf("the outcome is %+v", outcome)
	}
}

func TestAReportReachesAPodThatChangesFasterThanTheLog(t *testing.T) {
	b, _ := reportToChangingPod(5)
	outcome := runOnlyTask(t, b)
	for range 2 {
		for _, need := range b.TakeNeeds() {
			b.Confirm(need)
		}
		outcome = runOnlyTask(t, b)
	}
	if outcome == nil || outcome.Result != eventlog.ResultDone {
		t.Errorf("the outcome is %+v", outcome)
	}
}

func TestAReportThatWaitsForTheLogCanBeReplaced(t *testing.T) {
	for _, answer := range []func(*Binder, Need){(*Binder).Confirm, (*Binder).Deny} {
		b, _ := reportToChangingPod(1)
		runOnlyTask(t, b)
		b.Submit(order(2, "p", eventlog.ActionReject))
		for _, need := range b.TakeNeeds() {
			answer(b, need)
		}
		outcome := runOnlyTask(t, b)
		if outcome == nil || outcome.Decision != 2 {
			t.Errorf("the outcome is %+v", outcome)
		}
	}
}
