package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/test/growth/loops"
)

const sampleNodes = 4

// playSample takes the sample's pod through every state: bound by its own spec, gated, explained, preempting, placed and deleted.
func playSample(s *sample, bystander *loops.Work) (all loops.Work, actions map[eventlog.Action]int) {
	w, surroundings := newWorld(), s.surroundings()
	bound, gated := named(s.Pod, "bound"), named(s.Pod, "gated")
	bound.Spec.NodeName = nodeName(0)
	gated.Spec.SchedulingGates = append(gated.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: "wait"})
	first, second := named(s.Pod, "first"), named(s.Pod, "second")
	all = measure(func() {
		w.add(surroundings...)
		w.addBystander("early") // its requests are new, which makes its attempt unlike the later ones
		w.add(bound, gated)
		*bystander = measure(func() { w.addBystander("bystander") })

		w.Put(first)
		_, err := w.Explain(context.Background(), eventlog.Key{Namespace: first.Namespace, Name: first.Name})
		check(err)
		w.add(second)
		w.add(s.nodes(sampleNodes + 2)...)
		w.add(named(s.Pod, "third"))
		w.Core().Use(nodeName(0))
		for _, key := range w.Core().State().Keys(eventlog.KindPod) {
			w.Delete(eventlog.KindPod, key)
			w.settle()
		}
		for _, object := range surroundings {
			kind, _ := eventlog.KindOf(object)
			w.Delete(kind, eventlog.Key{Namespace: object.GetNamespace(), Name: object.GetName()})
		}
	})
	return all, w.actions
}

// surroundings returns full nodes, and all that the pod refers to.
func (s *sample) surroundings() []eventlog.Object {
	objects := append(s.nodes(sampleNodes),
		named(s.Namespace, s.Pod.Namespace), named(s.Service, "web"), named(s.Budget, "batch"), named(s.Class, "disk"))
	for number := range sampleNodes {
		victim := named(s.Victim, fmt.Sprint("victim-", number))
		victim.Spec.NodeName = nodeName(number)
		objects = append(objects, victim, named(s.CSINode, nodeName(number)))
	}
	for _, volume := range s.Pod.Spec.Volumes {
		claim := volume.PersistentVolumeClaim.ClaimName
		objects = append(objects, named(s.VolumeClaim, claim), named(s.Volume, claim))
	}
	return append(objects, named(s.DeviceClaim, "shared"))
}
