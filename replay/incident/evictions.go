package incident

import (
	"context"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/source"
)

// EvictionList is the evictions of a stretch, oldest first.
type EvictionList struct {
	Stretch
	Evictions []*Eviction   `json:"evictions"`
	ByCause   map[Cause]int `json:"byCause"`
	// AsOf is how far replacements were followed, which may be past the stretch.
	AsOf store.Moment `json:"asOf"`
}

// ListEvictions lists the evictions that have one of the causes, or all if none is given.
func ListEvictions(ctx context.Context, src *source.Source, query Query, causes []Cause) (*EvictionList, error) {
	stretch, err := query.resolve(ctx, src)
	if err != nil {
		return nil, err
	}
	l := &lister{query: query, causes: causes, list: EvictionList{Stretch: stretch, Evictions: []*Eviction{}, ByCause: map[Cause]int{}}}
	_, err = walk(ctx, src.Log, stretch.First, max(stretch.Last, stretch.Coverage.Log.Newest.Seq), l)
	damagedLater := eventlog.AsDamage(err) != nil && l.state != nil && l.state.Seq() >= stretch.Last
	if err != nil && !damagedLater {
		return nil, err
	}
	l.list.AsOf = store.MomentOfState(l.state)
	for _, e := range l.list.Evictions {
		e.Terminating = e.isTerminatingIn(l.state)
	}
	return &l.list, nil
}

type lister struct {
	query  Query
	causes []Cause
	finder evictionFinder
	state  *projector.State
	list   EvictionList
	// settled counts the first evictions of the list, about which later events can say nothing more.
	settled int
}

func (l *lister) begin(state *projector.State) {
	l.state = state
	l.finder.begin(state)
}

func (l *lister) visit(s *step) bool {
	e := l.finder.see(s)
	if e != nil && s.Seq <= l.list.Last && l.query.keepsVictim(s, e) && (len(l.causes) == 0 || slices.Contains(l.causes, e.Cause)) {
		l.list.Evictions = append(l.list.Evictions, e)
		l.list.ByCause[e.Cause]++
	}
	if s.Seq < l.list.Last {
		return true
	}
	for l.settled < len(l.list.Evictions) && l.isSettled(l.list.Evictions[l.settled]) {
		l.settled++
	}
	return l.settled < len(l.list.Evictions)
}

func (l *lister) isSettled(e *Eviction) bool {
	if e.isTerminatingIn(l.state) {
		return false
	}
	if e.Replacement == nil {
		return e.Workload.Kind == kindPod
	}
	return e.Replacement.Node != "" || e.Replacement.Deleted
}
