package web

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/incident"
)

// maxStretchEvents is how far back a question goes if nobody says where it begins. It takes a few seconds to fold so many.
const maxStretchEvents = 300_000

// stretch is the events that a request asks about, and the moment at which the page stands.
type stretch struct {
	moment
	query       incident.Query
	first, last uint64
	shortened   string // a note, if it was cut to maxStretchEvents
}

// stretchInView returns the stretch between ?from= and ?to=, with the filters of the query.
func (r *reading) stretchInView(ctx context.Context, query url.Values) (stretch, error) {
	return r.stretchBetween(ctx, query, query.Get("from"), query.Get("to"))
}

// stretchSoFar is stretchInView up to ?at=, if that lies in it. ?since= and ?until= name another stretch outright.
func (r *reading) stretchSoFar(ctx context.Context, query url.Values) (stretch, error) {
	since, until, at := query.Get("since"), query.Get("until"), query.Get("at")
	if since != "" || until != "" {
		return r.stretchBetween(ctx, query, since, cmp.Or(until, at))
	}
	s, err := r.stretchInView(ctx, query)
	if err != nil || at == "" {
		return s, err
	}
	beforeStart := query.Get("from") != "" && s.Seq < s.first
	pastEnd := query.Get("to") != "" && s.Seq >= s.last
	if beforeStart || pastEnd {
		return s, nil
	}
	return r.stretchBetween(ctx, query, query.Get("from"), at)
}

func (r *reading) stretchBetween(ctx context.Context, query url.Values, since, until string) (s stretch, err error) {
	s.query = incident.Query{Since: since, Until: until, Now: time.Now()}
	if err := setFilters(&s.query, query); err != nil {
		return s, err
	}
	s.moment, err = r.moment(ctx, query)
	if err != nil {
		return s, err
	}
	s.first, s.last, err = r.source.Between(ctx, since, until, s.query.Now)
	if err != nil {
		return s, badRequest(err)
	}
	if since == "" && s.events() > maxStretchEvents {
		s.first = s.last - maxStretchEvents + 1
		s.query.Since = strconv.FormatUint(s.first, 10)
		s.shortened = fmt.Sprintf("This covers only the last %d events, from event %d on. Zoom the timeline for an earlier stretch.", maxStretchEvents, s.first)
	}
	return s, nil
}

// setFilters reads the parameters that stand for -n, --name, -l and --node.
func setFilters(q *incident.Query, query url.Values) error {
	for _, filter := range []struct {
		name string
		set  func(string) error
	}{
		{name: "namespace", set: q.Pods.Namespace.Set}, {name: "name", set: q.Pods.Name.Set},
		{name: "selector", set: q.Pods.Labels.Set}, {name: "node", set: q.Node.Set},
	} {
		if !query.Has(filter.name) {
			continue
		}
		if err := filter.set(query.Get(filter.name)); err != nil {
			return badRequest(errors.Wrap(err, filter.name))
		}
	}
	return nil
}

func (s *stretch) events() uint64 { return s.last + 1 - s.first }

func (s *stretch) coverage(ctx context.Context, r *reading) (*coverage.Coverage, error) {
	return coverage.OfStretch(ctx, r.source, s.first, s.last, s.query.Since, s.query.Until, s.query.Now)
}

// noting returns the page's moment, with the notes on what a stretch does not cover as well as its own.
func (s *stretch) noting(covered *coverage.Coverage) moment {
	m := s.moment
	m.Notes = slices.Concat(m.Notes, slices.DeleteFunc(slices.Clone(covered.Notes), s.repeatsGap))
	if s.shortened != "" {
		m.Notes = append(m.Notes, s.shortened)
	}
	return m
}

// repeatsGap reports whether a note tells of the gap that holds the moment, which has a note of its own.
func (s *stretch) repeatsGap(note string) bool {
	return s.Gap != nil && strings.Contains(note, s.Gap.String())
}
