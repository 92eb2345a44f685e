package main

import (
	"context"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// answers notes when each pod is first seen with its answer.
type answers struct {
	mu    sync.Mutex
	times map[string]time.Time
	bound map[string]bool
	// firstSign is the first change to any pod, which ends the scheduler's start-up.
	firstSign time.Time
}

// watchAnswers watches until ctx ends.
func watchAnswers(ctx context.Context, client kubernetes.Interface, refusalsCount bool) (*answers, error) {
	a := &answers{times: map[string]time.Time{}, bound: map[string]bool{}}
	note := func(object any) {
		if pod, ok := object.(*corev1.Pod); ok {
			a.note(pod, refusalsCount)
		}
	}
	pods := coreinformers.NewPodInformer(client, metav1.NamespaceDefault, 0, nil)
	handler, err := pods.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(object any, initial bool) {
			if !initial {
				note(object)
			}
		},
		UpdateFunc: func(_, object any) { note(object) },
	})
	if err != nil {
		return nil, errors.WithStack(err)
	}
	go pods.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), handler.HasSynced)
	return a, errors.WithStack(ctx.Err())
}

func (a *answers) note(pod *corev1.Pod, refusalsCount bool) {
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.firstSign.IsZero() {
		a.firstSign = now
	}
	a.bound[pod.Name] = pod.Spec.NodeName != ""
	if _, known := a.times[pod.Name]; !known && (a.bound[pod.Name] || refusalsCount && cluster.PendingMessage(pod) != "") {
		a.times[pod.Name] = now
	}
}

// wait returns the time of each pod's answer, and how many of the pods are bound.
// It gives up when the scheduler ends, or is silent for too long.
func (a *answers) wait(ctx context.Context, pods []*corev1.Pod, s scheduler) (times []time.Time, bound int, err error) {
	for progress := time.Now(); ; {
		a.mu.Lock()
		for _, pod := range pods[len(times):] {
			at, answered := a.times[pod.Name]
			if !answered {
				break
			}
			if times = append(times, at); a.bound[pod.Name] {
				bound++
			}
		}
		seen := len(a.times)
		a.mu.Unlock()
		if len(times) == len(pods) {
			return times, bound, nil
		}
		select {
		case <-ctx.Done():
			return nil, 0, errors.WithStack(ctx.Err())
		case <-s.Exited():
			return nil, 0, errors.Newf("it ended with status %d:\n%s", s.ExitCode(), s.Tail(20))
		case <-time.After(100 * time.Millisecond):
		}
		if a.count() > seen {
			progress = time.Now()
		} else if time.Since(progress) > cluster.Patience {
			return nil, 0, errors.Newf("pod %s got no answer:\n%s", pods[len(times)].Name, s.Tail(20))
		}
	}
}

func (a *answers) count() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.times)
}

func (a *answers) started() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.firstSign
}
