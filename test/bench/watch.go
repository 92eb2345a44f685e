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

// answers notes when each pending pod is first seen with its answer.
type answers struct {
	refusalsCount bool

	mu    sync.Mutex
	byPod map[cache.ObjectName]answer // It has each pod that was ever seen pending.
	seen  answerSummary
}

type answer struct {
	at    time.Time
	bound bool
}

type answerSummary struct {
	answered, bound int
	firstChange     time.Time // The first change to any pod ends the scheduler's start-up.
	lastAnswer      time.Time
}

// watchAnswers watches until ctx ends.
func watchAnswers(ctx context.Context, client kubernetes.Interface, refusalsCount bool) (*answers, error) {
	a := &answers{refusalsCount: refusalsCount, byPod: map[cache.ObjectName]answer{}}
	pods := coreinformers.NewPodInformer(client, metav1.NamespaceAll, 0, nil)
	handler, err := pods.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { a.note(object, false) },
		UpdateFunc: func(_, object any) { a.note(object, true) },
	})
	if err != nil {
		return nil, errors.WithStack(err)
	}
	go pods.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), handler.HasSynced)
	return a, errors.WithStack(ctx.Err())
}

func (a *answers) note(object any, changed bool) {
	pod, _ := object.(*corev1.Pod)
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	if changed && a.seen.firstChange.IsZero() {
		a.seen.firstChange = now
	}
	key := cache.MetaObjectToName(pod)
	known, wasPending := a.byPod[key]
	bound := pod.Spec.NodeName != ""
	if bound && !wasPending {
		return
	}
	if bound && !known.bound {
		known.bound = true
		a.seen.bound++
	}
	refused := a.refusalsCount && cluster.PendingMessage(pod) != ""
	if known.at.IsZero() && (bound || refused) {
		known.at = now
		a.seen.answered++
		a.seen.lastAnswer = now
	}
	a.byPod[key] = known
}

func (a *answers) summary() answerSummary {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.seen
}

func (a *answers) of(pod *corev1.Pod) answer {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.byPod[cache.MetaObjectToName(pod)]
}
