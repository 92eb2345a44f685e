package faultsim

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
)

// plant is a fault in one of the parts that the writer is handed. Each breaks a promise that Berth relies on.
type plant string

const (
	hastyLog       plant = "a log that acknowledges before it stores"
	noPrecondition plant = "a client that strips the version from its writes"
	falseRefusal   plant = "a client that reports a timeout as a refusal"
	shortList      plant = "a list that leaves old objects out"

	// Each of these takes away what one of the defences against stuck writes rests on.
	trustedConflict plant = "a client that reports a binding's hidden write as a refusal"
	namelessWebhook plant = "a client that reports a webhook's refusal as any server error"
	slowReads       plant = "a client whose reads hang while a webhook does"
	keptVersion     plant = "a client that puts a version on every binding"
	recordedEdits   plant = "a recorder to which every annotation is a change"
	hiddenDeletion  plant = "a watch that hides that a pod is being deleted"
	trustedExtender plant = "an extender client that reports a timeout as a refusal"
	forgottenUID    plant = "a takeover that forgets the bindings without a version"
	forgottenRun    plant = "a takeover that forgets which bindings belong together"
	raisedMinimum   plant = "a watch that raises a gang's minimum"
)

func (l *logLine) appendLater(f eventlog.Frame) error {
	w := l.replica.world
	l.unsaved = append(l.unsaved, f)
	l.replica.after(w.within(20*time.Millisecond), func() {
		if err := w.journal.store(l.unsaved[0]); err != nil {
			l.replica.die("is fenced")
		}
		l.unsaved = l.unsaved[1:]
	})
	return nil
}

var precondition = regexp.MustCompile(`,"resourceVersion":"\d+"|\{"op":"add","path":"/metadata/resourceVersion","value":"\d+"\},`)

func (p plant) onRequest(w *world, action clienttesting.Action) clienttesting.Action {
	if p == keptVersion && writeOf(action) == bindings {
		if pod := find[*corev1.Pod](w.server, nameIn(action)); pod != nil {
			action.(clienttesting.CreateActionImpl).Object.(metav1.Object).SetResourceVersion(pod.ResourceVersion)
		}
	}
	if p != noPrecondition {
		return action
	}
	switch write := action.(type) {
	case clienttesting.CreateActionImpl:
		write.Object.(metav1.Object).SetResourceVersion("")
	case clienttesting.PatchActionImpl:
		write.Patch = precondition.ReplaceAll(write.Patch, nil)
		return write
	}
	return action
}

func (p plant) onList(view *recorder.View) *recorder.View {
	if p == shortList && (view.Kind == eventlog.KindPod || view.Kind == eventlog.KindResourceClaim) {
		view.Records = slices.DeleteFunc(view.Records, func(r trim.Record) bool { return r.Version+20 < view.Version })
	}
	return view
}

func (p plant) onError(err error) error {
	switch {
	case p == falseRefusal && (errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err)):
		return apierrors.NewBadRequest("no answer")
	case p == trustedConflict && errors.Is(err, errHiddenWrite):
		return apierrors.NewBadRequest("nothing was written")
	case p == namelessWebhook && strings.Contains(err.Error(), webhookName):
		return apierrors.NewInternalError(errors.New("something failed"))
	default:
		return err
	}
}

func (p plant) delays(w *world, action clienttesting.Action) bool {
	return p == slowReads && w.webhook.active && action.GetVerb() == "get" && action.GetNamespace() == guarded
}

func (p plant) trimmer() *trim.Trimmer {
	if p == recordedEdits {
		return trim.NewTrimmer([]string{unrecorded})
	}
	return trim.NewTrimmer(nil)
}

func (p plant) onRecord(object eventlog.Object) eventlog.Object {
	if pod, isPod := object.(*corev1.Pod); isPod && p == hiddenDeletion && pod.Spec.NodeName == "" {
		pod = pod.DeepCopy()
		pod.DeletionTimestamp = nil
		return pod
	}
	if group, isGroup := object.(*schedulingv1beta1.PodGroup); isGroup && p == raisedMinimum {
		group = group.DeepCopy()
		group.Spec.SchedulingPolicy.Gang.MinCount++
		return group
	}
	return object
}

func (p plant) onTakeOver(state *projector.State) {
	for _, open := range state.OpenDecisions() {
		if p == forgottenUID {
			open.ByUID = false
		}
		if p == forgottenRun {
			open.Run = 0
		}
	}
}

func TestPlantedFaultsAreCaught(t *testing.T) {
	tests := []struct {
		plant
		symptom string
	}{
		{hastyLog, "no durable decision"},
		{hastyLog, "acknowledged and missing"},
		{noPrecondition, "landed after its outcome"},
		{falseRefusal, "landed after its outcome"},
		{shortList, "overcommitted"},
		{shortList, "given twice"},
		{shortList, "lost"},
		{trustedConflict, "landed after its outcome"},
		{namelessWebhook, "held up"},
		{namelessWebhook, "not named"},
		{slowReads, "held up"},
		{keptVersion, "held up"},
		{recordedEdits, "held up"},
		{hiddenDeletion, "held up"},
		{trustedExtender, "landed after its outcome"},
		{forgottenUID, "landed after its outcome"},
		{forgottenRun, "bound too soon"},
		{raisedMinimum, "gang neglected"},
	}
	if testing.Short() {
		tests = tests[:3] // which the first few seeds show
	}
	for _, test := range tests {
		t.Run(string(test.plant)+"/"+test.symptom, func(t *testing.T) {
			for seed := range uint64(usualSeeds) {
				run := trial{seed: seed, planted: test.plant, symptom: test.symptom, withGangs: test.plant == forgottenRun || test.plant == raisedMinimum}
				run.stormOnly = test.symptom != "held up" && test.symptom != "not named"
				if err := run.run().err(); err != nil {
					first, _, _ := strings.Cut(err.Error(), "\n")
					t.Log(first)
					return
				}
			}
			t.Errorf("none of %d seeds showed it", usualSeeds)
		})
	}
}
