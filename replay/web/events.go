package web

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/replay/journal"
)

// events is the answer of /api/v1/log.
type events struct {
	moment
	incident.Stretch
	Total  int     `json:"total"`
	Events []event `json:"events"` // oldest first
}

// event is a line of berth log.
type event struct {
	store.Moment
	Type    eventlog.Type `json:"type"`
	Summary string        `json:"summary"`
	Node    string        `json:"node,omitempty"`
	journal.Flat
}

func (r *reading) events(ctx context.Context, query url.Values) (*events, error) {
	asked, err := pagingOf(query, 200, 5000)
	s, stretchErr := r.stretchSoFar(ctx, query)
	only, filterErr := eventFilter(s.query, query)
	if err := cmp.Or(err, stretchErr, filterErr); err != nil {
		return nil, err
	}
	covered, err := s.coverage(ctx, r)
	if err != nil {
		return nil, err
	}
	answer := &events{moment: s.noting(covered), Stretch: incident.Stretch{First: s.first, Last: s.last, Coverage: covered}, Events: []event{}}
	for e, err := range journal.Read(ctx, r.source, s.first, s.last, only) {
		if err != nil {
			return nil, err
		}
		if e.Filtered {
			continue
		}
		if answer.Total >= asked.offset && len(answer.Events) < asked.limit {
			at := store.Moment{Seq: e.Sequence, Time: e.Time}
			answer.Events = append(answer.Events, event{Moment: at, Type: e.Type, Summary: e.Summary, Node: e.Node, Flat: e.Flat})
		}
		answer.Total++
	}
	return answer, ctx.Err()
}

// eventFilter adds ?kind= and ?type=, which are lists with commas, to a query's filters.
func eventFilter(q incident.Query, query url.Values) (journal.Filter, error) {
	only := journal.Filter{Filter: q.Pods, Node: q.Node}
	isComma := func(r rune) bool { return r == ',' }
	for _, name := range strings.FieldsFunc(query.Get("kind"), isComma) {
		kind, known := eventlog.ParseKind(name)
		if !known {
			return only, badRequest(errors.Newf("kind is %q, which is no recorded kind", name))
		}
		only.Kinds = append(only.Kinds, kind)
	}
	for _, name := range strings.FieldsFunc(query.Get("type"), isComma) {
		t := eventlog.TypeEpoch
		for t.String() != "" && !strings.EqualFold(t.String(), name) {
			t++
		}
		if t.String() == "" {
			return only, badRequest(errors.Newf("type is %q, which is no type of event", name))
		}
		only.Types = append(only.Types, t)
	}
	return only, nil
}
