package replay

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

// Anchor is a bound pod's word on which decision bound it.
type Anchor struct {
	Pod        eventlog.Ref
	Node       string
	Created    time.Time
	Annotation string
}

// AnchorOf returns the anchor of a pod that has a node and a berth/decision annotation.
func AnchorOf(pod *corev1.Pod) (Anchor, bool) {
	annotation, ok := pod.Annotations[binder.DecisionAnnotation]
	ref := eventlog.Ref{Key: eventlog.Key{Namespace: pod.Namespace, Name: pod.Name}, UID: pod.UID}
	return Anchor{ref, pod.Spec.NodeName, pod.CreationTimestamp.Time, annotation}, ok && pod.Spec.NodeName != ""
}

// AnchorCounts says how many pods' annotations were checked.
type AnchorCounts struct {
	Matched int `json:"matched"`
	Outside int `json:"outside"` // their decisions lie outside what this log holds
}

type anchors struct {
	bySeq    map[uint64][]Anchor // 0 has those that do not parse
	brokenAt time.Time           // pods from before a break may be anchored in the chain that was lost
	counts   AnchorCounts
}

func newAnchors(list []Anchor) anchors {
	a := anchors{bySeq: map[uint64][]Anchor{}}
	for _, anchor := range list {
		number, _, _ := strings.Cut(anchor.Annotation, ":")
		seq, _ := strconv.ParseUint(number, 10, 64)
		a.bySeq[seq] = append(a.bySeq[seq], anchor)
	}
	return a
}

func (a *anchors) check(e eventlog.Event, frame eventlog.Hash) error {
	if len(a.bySeq) == 0 {
		return nil
	}
	for _, anchor := range a.bySeq[e.Seq] {
		d, _ := e.Body.(*eventlog.Decision)
		var wrong string
		switch {
		case d == nil || d.Action != eventlog.ActionBind || d.Pod != anchor.Pod:
			wrong = "which is no binding of that pod"
		case d.Node != anchor.Node:
			wrong = "which chose " + d.Node + ", and the pod is on " + anchor.Node
		case anchor.Annotation != fmt.Sprintf("%d:%s", e.Seq, frame):
			wrong = "with another frame hash than the log has"
		}
		switch {
		case wrong == "":
			a.counts.Matched++
		case anchor.Created.Before(a.brokenAt):
			a.counts.Outside++
		default:
			return problemAt(e.Seq, "the pod %s is annotated with this event, %s", anchor.Pod.Key, wrong)
		}
	}
	delete(a.bySeq, e.Seq)
	return nil
}

// finish judges the anchors whose events were not met.
func (a *anchors) finish(last uint64, excerpt bool) error {
	for _, seq := range slices.Sorted(maps.Keys(a.bySeq)) {
		for _, anchor := range a.bySeq[seq] {
			switch {
			case seq == 0:
				return &Problem{Message: fmt.Sprintf("the pod %s has the annotation %q, which names no decision", anchor.Pod.Key, anchor.Annotation)}
			case seq > last && !excerpt && !anchor.Created.Before(a.brokenAt):
				return problemAt(seq, "the pod %s was bound by this event, and the log ends at %d", anchor.Pod.Key, last)
			}
			a.counts.Outside++
		}
	}
	return nil
}
