package projector

import (
	"iter"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
)

// State is the fold of the events so far. It belongs to one goroutine, and
// nothing that it returns may be modified.
type State struct {
	seq      uint64
	time     time.Time
	epoch    *eventlog.Epoch
	epochSeq uint64
	synced   bool
	outage   outage

	overdrafts []string // namespaces

	kinds  []table // by Kind; the pods' table has no objects
	pods   map[eventlog.Key]*Pod
	latest *Pod // the pod of the last event about one; callers ask for it many times, and this saves the map lookups
	specs  specs
	open   map[uint64]*Open
	held   map[objectID][]*Open // the holders of each volume and claim; a Pod points to its holders itself
	chosen map[string]uint64    // by node: the last decision that bound a pod to it

	paused   map[string]*Pause // by namespace
	setAside map[eventlog.Key]*eventlog.SetAside

	groups        map[eventlog.GroupKey]*Group
	waitingGroups map[eventlog.GroupKey]*Group
	run           *Run // nil unless one is incomplete

	lastNodes lastNodes

	trials     trials
	early      Predecoded
	touched    []Touch
	touchedSet map[objectID]bool    // the first of touched, once they are many
	dirty      map[entryID]struct{} // nil unless changes are tracked
}

type table struct {
	objects map[eventlog.Key]*Object
	highest uint64 // the highest resourceVersion that was logged
}

type objectID struct {
	kind eventlog.Kind
	key  eventlog.Key
}

// New returns the state before the first event.
func New() *State {
	s := &State{
		kinds:  []table{{}},
		pods:   map[eventlog.Key]*Pod{},
		specs:  specs{byBytes: map[string]*Spec{}, unused: map[*Spec]struct{}{}},
		open:   map[uint64]*Open{},
		held:   map[objectID][]*Open{},
		chosen: map[string]uint64{},

		paused:   map[string]*Pause{},
		setAside: map[eventlog.Key]*eventlog.SetAside{},

		groups:        map[eventlog.GroupKey]*Group{},
		waitingGroups: map[eventlog.GroupKey]*Group{},

		lastNodes: lastNodes{},
	}
	for range eventlog.Kinds() {
		s.kinds = append(s.kinds, table{objects: map[eventlog.Key]*Object{}})
	}
	return s
}

// Seq returns the number of the last event.
func (s *State) Seq() uint64 { return s.seq }

// Time returns the time of the last event.
func (s *State) Time() time.Time { return s.time }

// Epoch returns the last Epoch and its sequence number, or nil.
func (s *State) Epoch() (*eventlog.Epoch, uint64) { return s.epoch, s.epochSeq }

// Mode returns the mode of the last Epoch. A state without one has no writer, and so counts as simulated.
func (s *State) Mode() eventlog.Mode {
	if s.epoch == nil {
		return eventlog.ModeSimulated
	}
	return s.epoch.Mode
}

// Reserved reports whether an open decision holds an object.
func (s *State) Reserved(kind eventlog.Kind, key eventlog.Key) bool {
	return len(s.Holders(kind, key)) > 0
}

// Synced reports whether a Synced has followed the last Epoch.
func (s *State) Synced() bool { return s.synced }

// Get returns an object, or nil.
func (s *State) Get(kind eventlog.Kind, key eventlog.Key) *Object {
	if kind != eventlog.KindPod {
		return s.kinds[kind].objects[key]
	}
	if pod := s.Pod(key); pod != nil {
		return pod.Object
	}
	return nil
}

// Len returns the number of objects of a kind.
func (s *State) Len(kind eventlog.Kind) int {
	if kind == eventlog.KindPod {
		return len(s.pods)
	}
	return len(s.kinds[kind].objects)
}

// Keys returns the keys of a kind, sorted.
func (s *State) Keys(kind eventlog.Kind) []eventlog.Key {
	return slices.SortedFunc(s.keys(kind), eventlog.Key.Compare)
}

func (s *State) keys(kind eventlog.Kind) iter.Seq[eventlog.Key] {
	if kind == eventlog.KindPod {
		return maps.Keys(s.pods)
	}
	return maps.Keys(s.kinds[kind].objects)
}

// Objects yields the objects of a kind, sorted by key.
func (s *State) Objects(kind eventlog.Kind) iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		for _, key := range s.Keys(kind) {
			if !yield(s.Get(kind, key)) {
				return
			}
		}
	}
}

// AllObjects yields the objects of every kind, in the order of the kinds and then of their keys.
func (s *State) AllObjects() iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		for kind := range eventlog.Kinds() {
			for object := range s.Objects(kind) {
				if !yield(object) {
					return
				}
			}
		}
	}
}

// Node returns a node, or nil.
func (s *State) Node(name string) *corev1.Node {
	return Find[*corev1.Node](s, eventlog.KindNode, "", name)
}

// Nodes returns the nodes, sorted by name.
func (s *State) Nodes() (nodes []*corev1.Node) {
	for object := range s.Objects(eventlog.KindNode) {
		nodes = append(nodes, As[*corev1.Node](object))
	}
	return nodes
}

// Pod returns a pod with what the fold knows of it, or nil.
func (s *State) Pod(key eventlog.Key) *Pod {
	if s.latest != nil && s.latest.Key == key {
		return s.latest
	}
	return s.pods[key]
}

// PodOf is Pod for this very pod. It returns nil if the name now belongs to a pod with another UID.
func (s *State) PodOf(ref eventlog.Ref) *Pod {
	pod := s.Pod(ref.Key)
	if pod == nil || pod.UID != ref.UID {
		return nil
	}
	return pod
}

// Pods yields every pod, in no fixed order.
func (s *State) Pods() iter.Seq[*Pod] { return maps.Values(s.pods) }

// PodsWhere returns the pods that pass a test, sorted by key.
func (s *State) PodsWhere(passes func(*Pod) bool) (pods []*Pod) {
	for pod := range s.Pods() {
		if passes(pod) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, comparePods)
	return pods
}

func comparePods(a, b *Pod) int { return a.Compare(b.Key) }

// LastChosen returns the last decision that bound a pod to the node, or 0.
func (s *State) LastChosen(node string) uint64 { return s.chosen[node] }

// Lookup returns an object as it was logged.
func (s *State) Lookup(kind eventlog.Kind, key eventlog.Key) (uid types.UID, version uint64, object []byte, ok bool) {
	o := s.Get(kind, key)
	if o == nil {
		return "", 0, nil, false
	}
	return o.UID, o.Version, o.Raw(), true
}

// Highest returns the highest resourceVersion logged for a kind.
func (s *State) Highest(kind eventlog.Kind) uint64 { return s.kinds[kind].highest }

// Awaits reports whether the object's version matters in itself: a write will
// carry it as a precondition, or a reservation may end on seeing it.
func (s *State) Awaits(kind eventlog.Kind, key eventlog.Key) bool {
	switch kind {
	case eventlog.KindPod:
		pod := s.Pod(key)
		return pod != nil && pod.Value.Spec.NodeName == ""
	case eventlog.KindResourceClaim:
		return true
	case eventlog.KindPersistentVolumeClaim:
		claim := As[*corev1.PersistentVolumeClaim](s.Get(kind, key))
		if claim != nil && claim.Spec.VolumeName == "" {
			return true
		}
	case eventlog.KindPersistentVolume:
		pv := As[*corev1.PersistentVolume](s.Get(kind, key))
		if pv != nil && pv.Spec.ClaimRef != nil && pv.Status.Phase == corev1.VolumeAvailable {
			return true
		}
	default:
	}
	return len(s.held[objectID{kind, key}]) > 0
}
