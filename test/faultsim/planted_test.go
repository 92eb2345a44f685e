package faultsim

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
)

// plant is a fault in one of the parts that the writer is handed. Each breaks a promise that Berth relies on.
type plant string

const (
	hastyLog       plant = "a log that acknowledges before it stores"
	noPrecondition plant = "a client that strips the version from its writes"
	falseRefusal   plant = "a client that reports a timeout as a refusal"
	shortList      plant = "a list that leaves old objects out"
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

func (p plant) onRequest(action clienttesting.Action) clienttesting.Action {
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
		view.Records = slices.DeleteFunc(view.Records, func(r recorder.Record) bool { return r.Version+20 < view.Version })
	}
	return view
}

func (p plant) onError(err error) error {
	if p == falseRefusal && (errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err)) {
		return apierrors.NewBadRequest("no answer")
	}
	return err
}

func TestPlantedFaultsAreCaught(t *testing.T) {
	for _, test := range []struct {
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
	} {
		t.Run(string(test.plant)+"/"+test.symptom, func(t *testing.T) {
			for seed := range uint64(usualSeeds) {
				if err := (trial{seed: seed, planted: test.plant, symptom: test.symptom}).run().err(); err != nil {
					first, _, _ := strings.Cut(err.Error(), "\n")
					t.Log(first)
					return
				}
			}
			t.Errorf("none of %d seeds showed it", usualSeeds)
		})
	}
}
