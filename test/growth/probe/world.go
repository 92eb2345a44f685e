package main

import (
	"context"
	"fmt"
	"runtime"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/test/growth/loops"
)

// world is the recorder's trimming, the fold and the core, with a simulated API server.
type world struct {
	*simulate.Scratch
	actions map[eventlog.Action]int // how many decisions took each
}

func newWorld() *world {
	scratch, err := simulate.NewScratch(projector.New(), scheduler.Options{})
	check(err)
	check(scratch.Begin(config.Default(config.Catalog{}), nil))
	w := &world{Scratch: scratch, actions: map[eventlog.Action]int{}}
	w.settle()
	return w
}

// add puts objects in, and decides until all is quiet.
func (w *world) add(objects ...eventlog.Object) {
	for _, object := range objects {
		w.Put(object)
	}
	w.settle()
}

func (w *world) settle() {
	w.Settle(context.Background(), func(d *eventlog.Decision) { w.actions[d.Action]++ })
	check(w.Err())
}

// addBystander schedules a small pod in a new namespace, with labels that nothing selects.
func (w *world) addBystander(name string) {
	namespace := named(&corev1.Namespace{}, name)
	namespace.Labels = map[string]string{corev1.LabelMetadataName: name}
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "other:1"}}}}
	pod.Namespace, pod.Labels = name, map[string]string{"app": name}
	w.add(namespace)
	w.add(named(pod, name))
	if w.Core().State().Pod(eventlog.Key{Namespace: name, Name: name}).Pending() {
		check(fmt.Errorf("the pod %s was not bound", name))
	}
}

func uidOf(namespace, name string) types.UID { return types.UID(namespace + "/" + name) }

func nodeName(number int) string { return fmt.Sprint("node-", number) }

// nodes returns copies of the sample's node, in two zones.
func (s *sample) nodes(count int) (nodes []eventlog.Object) {
	for number := range count {
		node := named(s.Node, nodeName(number))
		node.Labels[corev1.LabelHostname] = node.Name
		node.Labels["zone"] = fmt.Sprint(number % 2)
		node.Labels[corev1.LabelTopologyZone] = node.Labels["zone"]
		nodes = append(nodes, node)
	}
	return nodes
}

// measure returns the work that a function does. Calls may nest.
func measure(play func()) loops.Work {
	var before, after runtime.MemStats
	counts := loops.Counts
	runtime.ReadMemStats(&before)
	play()
	runtime.ReadMemStats(&after)
	work := loops.Work{Loops: map[int]int{}, Bytes: int(after.TotalAlloc - before.TotalAlloc)}
	for loop, count := range &loops.Counts {
		if count > counts[loop] {
			work.Loops[loop] = count - counts[loop]
		}
	}
	return work
}
