package whatif

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// evictionRetry is how long kubectl drain waits after an eviction is refused.
const evictionRetry = 5 * time.Second

// change is what the simulation does to the cluster.
type change struct {
	lost     sets.Set[string]
	cordoned sets.Set[string] // the nodes that are drained
	leaving  sets.Set[string] // those of them that are deleted once they are empty
	gone     sets.Set[string] // the nodes that have been lost or deleted: what the record says of them no longer holds

	applied   *simulate.Applied // nil if nothing was added
	nextDrain time.Time
}

func newChange() change {
	return change{lost: sets.New[string](), cordoned: sets.New[string](), leaving: sets.New[string](), gone: sets.New[string]()}
}

// changeCluster closes the nodes before it lets anything be scheduled, so that no pod moves twice.
func (s *simulation) changeCluster(ctx context.Context) error {
	nodes := s.record.nodes
	// Nobody drains a whole zone: that question is about its failure.
	zones := s.WholeZones(nodes.without)
	if len(zones) > 0 {
		s.notes.add(assumeZoneLost)
	}
	s.lost.Insert(nodes.lose...).Insert(zones...)
	s.leaving = sets.New(nodes.without...).Difference(s.lost)
	s.cordoned = sets.New(nodes.drain...).Difference(s.lost).Union(s.leaving)
	s.report.LostNodes = sets.List(s.lost)
	if len(s.lost)+len(s.cordoned) > 0 && s.First <= s.Last {
		s.notes.add(assumeAtStart)
	}
	for _, name := range slices.Concat(nodes.drain, nodes.without) {
		isListed := slices.ContainsFunc(s.report.Drains, func(d simulate.Drain) bool { return d.Node == name })
		if s.cordoned.Has(name) && !isListed {
			s.report.Drains = append(s.report.Drains, simulate.Drain{Node: name, Blocked: true})
			s.Cordon(name)
		}
	}
	s.lose(s.report.LostNodes...)
	added, err := s.objectsToAdd()
	if err != nil {
		return err
	}
	reusesName := slices.ContainsFunc(added, func(o eventlog.Object) bool {
		_, isNode := o.(*corev1.Node)
		return isNode && s.leaving.Has(o.GetName())
	})
	if reusesName {
		s.drain(ctx)
	}
	if len(added) > 0 {
		s.applied = s.Apply(added)
	}
	s.rest(ctx)
	return s.Err()
}

func (s *simulation) objectsToAdd() ([]eventlog.Object, error) {
	if s.Add == nil {
		return nil, nil
	}
	var existing []eventlog.Object
	for object := range s.core.State().AllObjects() {
		if object.Kind != eventlog.KindNode || !s.leaving.Has(object.Name) {
			existing = append(existing, object.Value())
		}
	}
	return s.Add(existing)
}

// lose loses those of the nodes that have joined.
func (s *simulation) lose(names ...string) {
	if len(names) == 0 {
		return
	}
	s.Lose(names...)
	for _, name := range names {
		if s.core.State().Node(name) != nil {
			s.gone.Insert(name)
		}
	}
}

// drain goes on with the drains that have not finished, and deletes the leaving nodes that are then empty.
func (s *simulation) drain(ctx context.Context) {
	var unfinished []*simulate.Drain
	var names []string
	for i := range s.report.Drains {
		d := &s.report.Drains[i]
		if d.Blocked {
			unfinished = append(unfinished, d)
			names = append(names, d.Node)
		}
	}
	if len(names) == 0 {
		return
	}
	s.notes.add(assumeForced)
	for i, now := range s.DrainNodes(ctx, names, simulate.DrainOptions{Force: true, DeleteEmptyDirData: true}) {
		now.Evicted += unfinished[i].Evicted
		*unfinished[i] = now
		if !now.Blocked && s.leaving.Has(now.Node) {
			s.notes.add(assumeDeleted)
			s.DeleteNode(now.Node)
			s.gone.Insert(now.Node)
		}
	}
	s.nextDrain = s.Now.Add(evictionRetry)
	s.Rest(ctx)
}

// rest lets the scheduler, the controllers and any drain do all that they can at this moment.
func (s *simulation) rest(ctx context.Context) {
	if s.applied != nil {
		s.applied.Rest(ctx)
	} else {
		s.Rest(ctx)
	}
	if !s.Now.Before(s.nextDrain) {
		s.drain(ctx)
	}
	s.followRemovals()
}

// observeNode takes a recorded version of a node, or nil for its deletion.
func (s *simulation) observeNode(o *eventlog.Observed, node *corev1.Node) {
	switch {
	case s.gone.Has(o.Name):
	case node == nil:
		s.Delete(eventlog.KindNode, o.Key)
		s.collectMovedPods(o.Name)
	case s.cordoned.Has(o.Name):
		s.Put(simulate.Cordoned(node))
	default:
		s.putRecorded(o)
		if s.lost.Has(o.Name) {
			s.lose(o.Name)
		}
	}
}

// collectMovedPods is for a node that the record deletes. The record says what becomes of the pods that really were there.
func (s *simulation) collectMovedPods(node string) {
	for _, pod := range s.PodsOn(node) {
		was := s.record.lives[pod.Ref]
		reallyThere := was != nil && (was.node == node || was.tied)
		if !reallyThere {
			s.Collect(pod)
		}
	}
	s.followRemovals()
}
