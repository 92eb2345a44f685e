package recorder

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
)

// endWatches has the server end ten watches of pods, each after so many events and, but for the first, so long. It
// returns the virtual time that passed, and how many were opened aside.
func endWatches(t *testing.T, lasting time.Duration, events int) (total time.Duration, aside int) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		r := New(fake.NewClientset(), Options{})
		m, start, version, watches := r.mirrors[0], time.Now(), 1, 0
		m.list = func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			return &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(version)}}, nil
		}
		m.watch = func(context.Context, metav1.ListOptions) (watch.Interface, error) {
			if watches++; watches > 10 {
				total = time.Since(start)
				stop()
			}
			if watches > 1 {
				time.Sleep(lasting)
			}
			watcher := watch.NewRaceFreeFake()
			defer watcher.Stop()
			for range events {
				version++
				watcher.Modify(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "p", UID: "1", ResourceVersion: strconv.Itoa(version)}})
			}
			return watcher, nil
		}
		serve := m.watch
		m.watchAside = func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			aside++
			return serve(ctx, options)
		}
		r.follow(ctx, m)
	})
	return total, aside
}

func TestAWatchThatBroughtNewsIsResumedAtOnceAndAside(t *testing.T) {
	if total, aside := endWatches(t, 0, 1); total != 0 || aside != 10 {
		t.Errorf("the recorder was deaf for %v, and watched aside %d times", total, aside)
	}
}

func TestWatchesThatBringNothingAreSpacedOut(t *testing.T) {
	if total, aside := endWatches(t, 0, 0); total < slowestRetry || aside != 0 {
		t.Errorf("ten empty watches came within %v, %d of them aside", total, aside)
	}
}

func TestAWatchComesBackAfterAFullTermAside(t *testing.T) {
	if _, aside := endWatches(t, shortestWatch, 1); aside != 1 {
		t.Errorf("%d watches were opened aside", aside)
	}
}
