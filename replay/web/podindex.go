package web

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// maxIndexedPods is the number of pods at which the search forgets the older half of those that are gone.
const maxIndexedPods = 1 << 19

// indexedPod is one pod in the index. Its Ref never changes.
type indexedPod struct {
	eventlog.Ref
	owner string // as Kind/name
	node  string // the last that it held room on
	// These are the events at which it was created, took that room, gave it up, finished, began to terminate, and was deleted; 0 if it has not.
	added, placed, left, finished, terminating, deleted uint64

	preemptor *eventlog.Ref // the last pod that chose it as a victim, if any
	preempted uint64        // the event at which it did
}

// holds returns the node on which the pod held room just after an event.
func (l *indexedPod) holds(seq uint64) string {
	if l.placed <= seq && (l.left == 0 || seq < l.left) {
		return l.node
	}
	return ""
}

// podIndex lists the log's pods in the order in which they came, for searching by a part of a name.
type podIndex struct {
	all    []*indexedPod
	living map[eventlog.Key]*indexedPod
	limit  int
}

// follow notes what an event made of a pod, which is nil if it was deleted.
func (r *podIndex) follow(key eventlog.Key, pod *projector.Pod, seq uint64) {
	l := r.living[key]
	if l == nil {
		if pod == nil {
			return
		}
		l = r.enter(pod, seq)
	}
	after := ""
	if pod == nil {
		l.deleted = seq
		delete(r.living, key)
	} else {
		after = pod.Node()
	}
	switch after {
	case l.holds(seq):
	case "":
		l.left = seq
	default:
		l.node = after
		l.placed = seq
		l.left = 0
	}
	if pod != nil && pod.Finished() && l.finished == 0 {
		l.finished = seq
	}
	if pod != nil && pod.Value.DeletionTimestamp != nil && l.terminating == 0 {
		l.terminating = seq
	}
}

// noteVictims marks the pods that a decision preempts.
func (r *podIndex) noteVictims(d *eventlog.Decision, seq uint64) {
	for _, victim := range slices.Concat(d.Evicted(), d.Requeued) {
		if l := r.living[victim.Key]; l != nil && l.UID == victim.UID {
			l.preemptor = new(d.Pod)
			l.preempted = seq
		}
	}
}

// namesakes returns, as NAMESPACE/NAME, the pods that have had a pod's name in other namespaces.
func (r *podIndex) namesakes(key eventlog.Key) (names []string) {
	for _, l := range r.all {
		if l.Name == key.Name && l.Namespace != key.Namespace {
			names = append(names, l.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *podIndex) enter(pod *projector.Pod, seq uint64) *indexedPod {
	if gone := len(r.all) - len(r.living); len(r.all) >= r.limit && gone >= r.limit/2 {
		forget := gone / 2
		r.all = slices.DeleteFunc(r.all, func(l *indexedPod) bool {
			if l.deleted == 0 || forget == 0 {
				return false
			}
			forget--
			return true
		})
	}
	l := &indexedPod{Ref: pod.Ref, added: seq}
	if owner := metav1.GetControllerOfNoCopy(pod.Value); owner != nil {
		l.owner = owner.Kind + "/" + owner.Name
	}
	r.all = append(r.all, l)
	r.living[pod.Key] = l
	return l
}
