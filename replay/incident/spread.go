package incident

import (
	"context"
	"maps"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/source"
)

// spreadParts is into how many equal parts a stretch is cut, both by time and by event. Each part keeps only its last point.
const spreadParts = 300

// Spread is where a workload's pods were, through a stretch.
type Spread struct {
	Stretch
	// Points begin with the state before the stretch. Each holds until the next.
	Points []SpreadPoint `json:"points"`
}

// SpreadPoint counts a workload's placed and pending pods just after an event.
type SpreadPoint struct {
	store.Moment
	Zones       map[string]int `json:"zones"` // the pods on nodes that are up; "" stands for nodes without a zone
	OnDeadNodes int            `json:"onDeadNodes"`
	Pending     int            `json:"pending"`
}

// SpreadOf follows the pods that census.WorkloadOf counts. It ignores the query's filters.
func SpreadOf(ctx context.Context, src *source.Source, query Query, namespace string, owner store.Owner) (*Spread, error) {
	stretch, err := query.resolve(ctx, src)
	if err != nil {
		return nil, err
	}
	w := &spreadWatcher{Spread: Spread{Stretch: stretch}, namespace: namespace, owner: owner}
	if _, err := walk(ctx, src.Log, stretch.First, stretch.Last, w); err != nil {
		return nil, err
	}
	return &w.Spread, nil
}

// contribution is what a pod adds to a point.
type contribution struct {
	outcome    census.Outcome
	node, zone string
}

type spreadWatcher struct {
	Spread
	namespace string
	owner     store.Owner

	state   *projector.State
	owners  *census.Owners
	members map[eventlog.Key]contribution
	present SpreadPoint
	changed bool // since the last point
}

func (w *spreadWatcher) begin(state *projector.State) {
	w.state = state
	w.owners = census.NewOwners(state)
	w.members = map[eventlog.Key]contribution{}
	w.present.Zones = map[string]int{}
	for pod := range state.Pods() {
		w.recount(pod.Key)
	}
	w.addPoint(store.Moment{Seq: state.Seq(), Time: w.Coverage.From})
}

func (w *spreadWatcher) visit(s *step) bool {
	for _, touch := range s.state.Touched() {
		switch touch.Kind {
		case eventlog.KindPod:
			w.recount(touch.Key)
		case eventlog.KindNode:
			w.recountOn(touch.Key.Name)
		default:
		}
	}
	if w.changed {
		w.addPoint(s.moment())
	}
	return true
}

func (w *spreadWatcher) recountOn(node string) {
	for key, member := range w.members {
		if member.node == node {
			w.recount(key)
		}
	}
}

func (w *spreadWatcher) recount(key eventlog.Key) {
	if key.Namespace != w.namespace {
		return
	}
	var after contribution
	pod := w.state.Pod(key)
	if pod != nil && w.owners.Owns(w.owner, pod.Value) {
		after = contribution{outcome: census.OutcomeOf(w.state, pod), node: pod.Node(), zone: census.ZoneOf(w.state, pod.Node())}
	}
	before := w.members[key]
	if before == after {
		return
	}
	w.count(before, -1)
	w.count(after, +1)
	w.changed = true
	if after.outcome == "" {
		delete(w.members, key)
	} else {
		w.members[key] = after
	}
}

func (w *spreadWatcher) count(member contribution, n int) {
	switch member.outcome {
	case census.OutcomePlaced:
		w.present.Zones[member.zone] += n
	case census.OutcomeOnDeadNode:
		w.present.OnDeadNodes += n
	case census.OutcomePending:
		w.present.Pending += n
	default:
	}
}

func (w *spreadWatcher) addPoint(at store.Moment) {
	point := w.present
	point.Moment = at
	point.Zones = maps.Clone(point.Zones)
	last := len(w.Points) - 1
	if last > 0 && w.inOnePart(w.Points[last].Moment, at) {
		w.Points = w.Points[:last]
	}
	w.Points = append(w.Points, point)
	w.changed = false
}

func (w *spreadWatcher) inOnePart(a, b store.Moment) bool {
	events := (w.Last-w.First)/spreadParts + 1
	length := w.Coverage.To.Sub(w.Coverage.From)/spreadParts + time.Nanosecond
	return a.Seq/events == b.Seq/events && a.Time.Truncate(length).Equal(b.Time.Truncate(length))
}
