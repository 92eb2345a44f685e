package web

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/replay/incident"
)

// evictions is the answer of /api/v1/evictions.
type evictions struct {
	moment
	incident.Stretch
	Total     int                    `json:"total"`
	ByCause   map[incident.Cause]int `json:"byCause"`
	Evictions []eviction             `json:"evictions"` // oldest first
}

// eviction is a row of berth evictions, with its words.
type eviction struct {
	*incident.Eviction
	How    string `json:"how"`
	Sequel string `json:"sequel"`
}

func (r *reading) evictions(ctx context.Context, query url.Values) (*evictions, error) {
	asked, err := pagingOf(query, 100, 5000)
	s, stretchErr := r.stretchSoFar(ctx, query)
	if err := cmp.Or(err, stretchErr); err != nil {
		return nil, err
	}
	var causes []incident.Cause
	if cause := incident.Cause(query.Get("cause")); cause != "" {
		if !slices.Contains(incident.Causes, cause) {
			return nil, badRequest(errors.Newf("cause is %q: want one of %s", cause, incident.Causes))
		}
		causes = append(causes, cause)
	}
	list, err := incident.ListEvictions(ctx, r.source, s.query, causes)
	if err != nil {
		return nil, err
	}
	answer := &evictions{moment: s.noting(list.Coverage), Stretch: list.Stretch, Total: len(list.Evictions), ByCause: list.ByCause, Evictions: []eviction{}}
	for _, e := range cut(list.Evictions, asked) {
		answer.Evictions = append(answer.Evictions, eviction{Eviction: e, How: e.How(), Sequel: e.Sequel()})
	}
	return answer, nil
}
