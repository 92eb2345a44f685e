package web

import (
	"context"
	"fmt"
	"iter"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// growing is a log to which a test adds pods. It counts the frames that are read of it.
type growing struct {
	*eventlog.Memory
	framesRead atomic.Int64

	scratch   *simulate.Scratch
	recording *store.Recording
	pods      int
}

func (g *growing) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	g.framesRead.Add(int64(last + 1 - first))
	return g.Memory.Frames(ctx, first, last)
}

func newGrowing(tb testing.TB, nodes int) *growing {
	g := &growing{Memory: &eventlog.Memory{}}
	g.recording = store.NewRecording(g.Memory, eventlog.Position{})
	var err error
	g.scratch, err = simulate.NewScratch(projector.New(), scheduler.Options{})
	check(tb, err)
	g.scratch.Now = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	g.scratch.Sink = func(e eventlog.Event) error { return g.recording.Add(tb.Context(), e) }
	room := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("32"), corev1.ResourcePods: resource.MustParse("110")}
	var objects []eventlog.Object
	for i := range nodes {
		objects = append(objects, &corev1.Node{ObjectMeta: named("", fmt.Sprint("n", i)), Status: corev1.NodeStatus{Allocatable: room}})
	}
	check(tb, g.scratch.Begin(config.Default(scheduler.Registry{}.Catalog()), objects))
	check(tb, g.recording.Flush(tb.Context()))
	return g
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name)}
}

// grow adds pods of one cpu, a second later, and schedules them.
func (g *growing) grow(tb testing.TB, pods int) {
	g.scratch.Now = g.scratch.Core().State().Time().Add(time.Second)
	requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}}
	for range pods {
		g.pods++
		g.scratch.Put(&corev1.Pod{ObjectMeta: named("default", fmt.Sprint("p", g.pods)), Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: requests}}}})
	}
	g.scratch.DecideReady(tb.Context(), func(*eventlog.Decision) {})
	checkpoint, err := g.recording.Checkpoint(tb.Context(), g.scratch.Core().State())
	if check(tb, err); checkpoint != nil {
		g.scratch.Emit(checkpoint)
	}
	check(tb, g.scratch.Err())
	check(tb, g.recording.Flush(tb.Context()))
}

func (g *growing) last() uint64 { return g.scratch.Core().State().Seq() }

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
