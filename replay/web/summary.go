package web

import (
	"cmp"
	"context"
	"net/url"

	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/replay/words"
	"github.com/berth-scheduler/berth/scheduler"
)

const maxSummaryLines = 1000

// summary is the answer of /api/v1/summary: what berth summary says, and the cluster's totals at the end of the stretch.
type summary struct {
	moment
	*incident.Summary
	StillWrong []wrongLine   `json:"stillWrong"`
	Count      *census.Count `json:"count,omitempty"` // this and Room are absent if the log needs plugins that this program lacks
	Room       *census.Room  `json:"room,omitempty"`
}

// wrongLine is a line on what is still wrong, with the time for which it has been.
type wrongLine struct {
	incident.Line
	For string `json:"for,omitempty"`
}

func (r *reading) summary(ctx context.Context, query url.Values) (*summary, error) {
	limit, err := number(query, "limit", incident.ScreenLines, 1, maxSummaryLines)
	s, stretchErr := r.stretchSoFar(ctx, query)
	if err := cmp.Or(err, stretchErr); err != nil {
		return nil, err
	}
	told, err := incident.Summarize(ctx, r.source, incident.SummaryRequest{Query: s.query, Limit: int(limit), Core: r.states.options})
	if err != nil {
		return nil, err
	}
	answer := &summary{moment: s.noting(told.Coverage), Summary: told, StillWrong: []wrongLine{}}
	for _, line := range told.StillWrong {
		wrong := wrongLine{Line: line}
		if !line.Time.IsZero() {
			wrong.For = words.Seconds(told.Coverage.To.Sub(line.Time).Seconds())
		}
		answer.StillWrong = append(answer.StillWrong, wrong)
	}
	// The lines need no plugin, and are worth having without the totals.
	_ = r.states.with(ctx, told.Last, func(core *scheduler.Core) {
		answer.Count = new(census.CountOf(core.State()))
		answer.Room = census.RoomOf(nodesOf(core))
	})
	return answer, ctx.Err()
}
