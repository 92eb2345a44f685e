package scenarios

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/plugin"
)

const retryEvery = 5 * time.Minute

// netted makes a world's decisions with a second core, which has the five-minute retry on, as `berth run` does.
type netted struct {
	*world
	core *scheduler.Core
}

func withSafetyNet(t tester, w *world, registry scheduler.Registry) netted {
	state, err := projector.Restore(w.state().Entries())
	must(t, err)
	core, err := scheduler.New(state, scheduler.Options{Registry: registry})
	must(t, err)
	w.Sink = core.Apply
	return netted{w, core}
}

// try lets time pass, and tries at most so many pods.
func (n netted) try(t tester, after time.Duration, limit int) (steps []scheduler.Step) {
	n.Now = n.Now.Add(after)
	n.core.Advance(n.Now)
	for len(steps) < limit {
		step, ok := n.core.Next()
		if !ok {
			break
		}
		if steps = append(steps, step); !step.Repeat {
			n.CarryOut(n.Emit(step.Decision))
		}
	}
	must(t, n.Err())
	return steps
}

// The nodes that keep coming change every waiting pod's message, and a retry of all the pods takes several rounds.
func TestRetryingACrowdDelaysNobodyAndLogsEachPodOnceAtMost(t *testing.T) {
	const waiting, round, rounds = 10_000, 10 * time.Second, 70
	for name, big := range crowds {
		n := withSafetyNet(t, crowdedWorld(t, 50, waiting, big), scheduler.Registry{})
		n.try(t, 0, 2*waiting)
		retried, logged := 0, map[string]time.Time{}
		for i := range rounds {
			tiny := &corev1.Node{ObjectMeta: meta("", fmt.Sprint("tiny", i))}
			tiny.Status.Allocatable = sizedPod("", 1000, 1024).Spec.Containers[0].Resources.Requests
			completeNode(tiny)
			n.Put(tiny)
			n.Put(sizedPod(fmt.Sprint("small", i), 100, 100))
			steps := n.try(t, round, waiting/5)
			if first := steps[0].Decision; first.Pod.Name != fmt.Sprint("small", i) || first.Action != eventlog.ActionBind {
				t.Fatalf("%s: the small pod came after %s", name, describe(first))
			}
			for _, step := range steps[1:] {
				if retried++; step.Decision.Cause != eventlog.CausePeriodic || step.Missed || !step.Repeat && n.Now.Sub(logged[step.Pod.Name]) < retryEvery {
					t.Fatalf("%s: round %d has %+v", name, i, step)
				}
				if !step.Repeat {
					logged[step.Pod.Name] = n.Now
				}
			}
		}
		if len(logged) != waiting || retried > 2*waiting+rounds {
			t.Errorf("%s: in under twelve minutes %d pods had their message renewed, by %d attempts", name, len(logged), retried)
		}
	}
}

// door breaks a plugin's contract: it changes its mind with no event, so nothing wakes the pod.
type door struct{ open bool }

func (d *door) Filter(plugin.View, plugin.Pod, plugin.Node) (rejection *plugin.Rejection, _ error) {
	if !d.open {
		rejection = &plugin.Rejection{Reason: "the door is shut"}
	}
	return rejection, nil
}

func TestTheRetryFindsAndCountsAMissedWakeUp(t *testing.T) {
	d := &door{}
	registry := scheduler.Registry{}.With(plugin.Define("Door", func(struct{}) (*door, error) { return d, nil }))
	n := withSafetyNet(t, newWorld(t, config.Default(registry.Catalog()), scheduler.Options{Registry: registry}), registry)
	n.Put(uniformNode(0))
	n.Put(sizedPod("p", 100, 100))
	n.try(t, 0, 1)
	d.open = true
	if early := n.try(t, retryEvery-time.Minute, 1); len(early) != 0 || n.core.Due().IsZero() {
		t.Fatalf("before five minutes had passed, %d pods were tried; the next look is due at %v", len(early), n.core.Due())
	}
	if steps := n.try(t, time.Minute, 1); len(steps) != 1 || !steps[0].Missed || steps[0].Decision.Action != eventlog.ActionBind {
		t.Errorf("the retry gave %+v", steps)
	}
}
