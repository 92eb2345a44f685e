package incident

import (
	"context"
	"fmt"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/source"
)

// RecentEvents is as many events as can be read in a few seconds.
const RecentEvents = 1_000_000

// ExplainNodeRecently is ExplainNode from only so many events before the moment, however long the log is. Its
// coverage says so. It reads the whole log only for a node that was gone by then.
func ExplainNodeRecently(ctx context.Context, src *source.Source, request NodeRequest, events uint64) (*NodeStory, error) {
	at, err := src.At(ctx, request.At, request.Now)
	if err != nil {
		return nil, err
	}
	held, err := src.Range(ctx)
	if err != nil {
		return nil, err
	}
	if at.Seq <= held.Oldest.Seq+events {
		return ExplainNode(ctx, src, request)
	}
	recent := request
	recent.Since = at.Seq - events + 1
	story, err := ExplainNode(ctx, src, recent)
	if errors.Is(err, explain.ErrNotFound) {
		return ExplainNode(ctx, src, request)
	}
	if err != nil {
		return nil, err
	}
	story.Coverage, err = coverage.OfStretch(ctx, src, recent.Since, story.At.Seq, "", request.At, request.Now)
	if err != nil {
		return nil, err
	}
	note := fmt.Sprintf("This covers only the time since %s. --at %d tells of the time before, and --all reads the whole log.",
		story.Coverage.From.Format(time.RFC3339), recent.Since-1)
	story.Coverage.Notes = append(story.Coverage.Notes, note)
	return story, nil
}
