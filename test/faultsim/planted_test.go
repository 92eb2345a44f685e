package faultsim

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clienttesting "k8s.io/client-go/testing"

	"github.com/berth-scheduler/berth/eventlog"
)

// plant is a fault in one of the parts that the writer is handed. Each breaks a promise that Berth relies on.
type plant string

const (
	hastyLog       plant = "a log that acknowledges before it stores"
	noPrecondition plant = "a client that strips the version from a binding"
	falseRefusal   plant = "a client that reports a timeout as a refusal"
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

func (p plant) onRequest(action clienttesting.Action) {
	if create, ok := action.(clienttesting.CreateActionImpl); ok && p == noPrecondition {
		if binding, ok := create.Object.(*corev1.Binding); ok {
			binding.ResourceVersion = ""
		}
	}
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
		{noPrecondition, "overcommitted"},
		{falseRefusal, "landed after its outcome"},
	} {
		t.Run(string(test.plant)+"/"+test.symptom, func(t *testing.T) {
			for seed := range uint64(usualSeeds) {
				if err := (trial{seed: seed, planted: test.plant}).run().err(); err != nil && strings.Contains(err.Error(), test.symptom) {
					t.Log(err)
					return
				}
			}
			t.Errorf("none of %d seeds showed it", usualSeeds)
		})
	}
}
