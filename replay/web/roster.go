package web

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// maxRoster is the number of pods at which the search forgets the older half of those that are gone.
const maxRoster = 1 << 19

// listing is one incarnation of a pod. Its Ref never changes.
type listing struct {
	eventlog.Ref
	owner string // as Kind/name
	node  string // the last that it held room on
	// These are the events at which it came, took that room, gave it up, ran to its end, and went; 0 if it has not.
	added, placed, left, finished, deleted uint64
}

// holds returns the node on which the pod held room just after an event.
func (l *listing) holds(seq uint64) string {
	if l.placed <= seq && (l.left == 0 || seq < l.left) {
		return l.node
	}
	return ""
}

// roster lists the log's pods in the order in which they came, for searching by a part of a name.
type roster struct {
	all    []*listing
	living map[eventlog.Key]*listing
	limit  int
}

// follow notes what an event made of a pod, which is nil if it was deleted, and returns its node before and after.
func (r *roster) follow(key eventlog.Key, pod *projector.Pod, seq uint64) (l *listing, before, after string) {
	if l = r.living[key]; l == nil {
		if pod == nil {
			return nil, "", ""
		}
		l = r.enter(pod, seq)
	}
	if pod == nil {
		l.deleted = seq
		delete(r.living, key)
	} else {
		after = pod.Node()
	}
	switch before = l.holds(seq); after {
	case before:
	case "":
		l.left = seq
	default:
		l.node, l.placed, l.left = after, seq, 0
	}
	if pod != nil && pod.Finished() && l.finished == 0 {
		l.finished = seq
	}
	return l, before, after
}

func (r *roster) enter(pod *projector.Pod, seq uint64) *listing {
	if gone := len(r.all) - len(r.living); len(r.all) >= r.limit && gone >= r.limit/2 {
		forget := gone / 2
		r.all = slices.DeleteFunc(r.all, func(l *listing) bool {
			if l.deleted == 0 || forget == 0 {
				return false
			}
			forget--
			return true
		})
	}
	l := &listing{Ref: pod.Ref, added: seq}
	if owner := metav1.GetControllerOfNoCopy(pod.Value); owner != nil {
		l.owner = owner.Kind + "/" + owner.Name
	}
	r.all, r.living[pod.Key] = append(r.all, l), l
	return l
}
