package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/memo"
)

// cacheLimit bounds the derived values that are kept.
const cacheLimit = 2048

// Cluster is what plugins read. Only Sync changes it.
type Cluster struct {
	State      *projector.State
	Behaviours config.Behaviours
	Nodes      []*Node // by slot
	Scratch    Scratch

	// NodeEdits lists the slots whose Node object changed; Edits also those whose pods or nominees did.
	NodeEdits, Edits Journal
	// PodMoves lists the slots on which a selector may count other pods than before.
	PodMoves Journal

	caches     bool
	served     []string // the scheduler names that Berth answers to; nil for all
	dense      dense
	pools      Pools
	byName     map[string]*Node // also names that have pods and no Node
	nominated  map[*Node]struct{}
	pods       map[eventlog.Key]*Pod
	shapes     map[*projector.Spec]*Shape
	cohorts    cohorts
	terms      termIndex
	nodeLabels nodeLabels
	claimUsers map[eventlog.Key][]*Pod // by PersistentVolumeClaim
	images     map[string]*Image
	changed    map[eventlog.Kind]keyJournal // the last objects that changed, other than pods and nodes

	pinned bool // see Pin
	unused unused

	versions  []uint64 // by Kind
	derived   *memo.Map[derivedKey, derivedValue]
	parsed    *memo.Map[derivedKey, derivedValue]
	followers map[eventlog.Kind][]Follower // nil without caches
}

// New lays a state out. Without caches, no index is searched, and every derived value is computed on each use.
// If scheduler names are given, no room is kept for the nominees of other schedulers: nothing would ever end that.
func New(state *projector.State, behaviours config.Behaviours, caches bool, served ...string) *Cluster {
	limit := 0
	if caches {
		limit = cacheLimit
	}
	c := &Cluster{
		State: state, Behaviours: behaviours, served: served, caches: caches,
		byName:     map[string]*Node{},
		nominated:  map[*Node]struct{}{},
		pods:       make(map[eventlog.Key]*Pod, state.Len(eventlog.KindPod)),
		shapes:     map[*projector.Spec]*Shape{},
		terms:      termIndex{owners: map[ownersKey]*TermOwners{}, sets: map[string]map[*termSet]struct{}{}},
		nodeLabels: nodeLabels{nodes: map[string]int{}},
		cohorts:    cohorts{byKey: map[string]*Cohort{}},
		claimUsers: map[eventlog.Key][]*Pod{},
		images:     map[string]*Image{},
		changed:    map[eventlog.Kind]keyJournal{},
		versions:   []uint64{0},
		derived:    memo.New[derivedKey, derivedValue](limit / 8),
		parsed:     memo.New[derivedKey, derivedValue](limit),
	}
	if caches {
		c.followers = map[eventlog.Kind][]Follower{}
	}
	for range eventlog.Kinds() {
		c.versions = append(c.versions, 0)
	}
	for _, key := range state.Keys(eventlog.KindNode) {
		c.syncNode(key.Name)
	}
	for pod := range state.Pods() {
		c.syncPod(pod.Key)
	}
	return c
}

// Sync follows the state for one object that the last event touched.
func (c *Cluster) Sync(t projector.Touch) Change {
	change := Change{Kind: t.Kind, Key: t.Key, Old: t.Old, New: c.State.Get(t.Kind, t.Key)}
	// A Pod carries the resourceVersion that its binding will name, so it is replaced whatever has changed.
	if t.Kind != eventlog.KindPod && change.Irrelevant() {
		return change
	}
	c.versions[t.Kind]++
	switch t.Kind {
	case eventlog.KindPod:
		change.Before, change.After = c.syncPod(t.Key)
		c.noteMoves(&change)
	case eventlog.KindNode:
		c.syncNode(t.Key.Name)
	default:
		c.noteChanged(t.Kind, t.Key)
	}
	for _, follower := range c.followers[t.Kind] {
		follower.Update(t.Key, change.New)
	}
	return change
}

func (c *Cluster) noteMoves(change *Change) {
	left, came := change.Moves()
	for _, pod := range []*Pod{left, came} {
		if pod != nil && pod.Node.Slot >= 0 {
			c.PodMoves.add(pod.Node.Slot)
		}
	}
}

// Node returns the node of that name, or nil.
func (c *Cluster) Node(name string) *Node {
	if node := c.byName[name]; node != nil && node.Object != nil {
		return node
	}
	return nil
}

// Pod returns a pod that has not finished, or nil.
func (c *Cluster) Pod(key eventlog.Key) *Pod { return c.pods[key] }

// ClaimUsers returns the pods on nodes that name a PersistentVolumeClaim in a
// persistentVolumeClaim volume, in no fixed order.
func (c *Cluster) ClaimUsers(claim eventlog.Key) []*Pod { return c.claimUsers[claim] }

func (c *Cluster) serves(scheduler string) bool {
	return c.served == nil || slices.Contains(c.served, scheduler)
}

// BesideDefaultScheduler reports whether Berth schedules a live cluster in which the default scheduler is another program.
func (c *Cluster) BesideDefaultScheduler() bool {
	return !c.serves(corev1.DefaultSchedulerName)
}

// Version moves whenever an object of the kind, or what is reserved of it, changes in a way that a rule can read.
func (c *Cluster) Version(kind eventlog.Kind) uint64 { return c.versions[kind] }

// Cached returns the number of derived values and resource arrays that are kept.
func (c *Cluster) Cached() int { return c.derived.Len() + c.parsed.Len() + len(c.dense.others) }
