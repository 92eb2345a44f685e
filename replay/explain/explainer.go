package explain

import (
	"context"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// Explainer explains the pods of one log. It keeps nothing between calls, so any goroutine may use it.
type Explainer struct {
	log      eventlog.Log
	options  scheduler.Options
	timeless bool // there is no history: the log was made up from objects, so its events never happened
}

// New returns an Explainer for a log. With options.Config, decisions are recomputed under that configuration.
func New(log eventlog.Log, options scheduler.Options) *Explainer {
	return &Explainer{log: log, options: options}
}

// OfObjects returns an Explainer for a cluster of which only the present is known.
func OfObjects(ctx context.Context, objects []eventlog.Object, settings *config.Config, registry scheduler.Registry) (*Explainer, error) {
	log := &eventlog.Memory{}
	options := scheduler.Options{Registry: registry}
	scratch, err := simulate.NewScratch(projector.New(), options)
	if err != nil {
		return nil, err
	}
	recording := store.NewRecording(log, eventlog.Position{})
	scratch.Sink = func(e eventlog.Event) error { return recording.Add(ctx, e) }
	if err := scratch.Begin(settings, objects); err != nil {
		return nil, err
	}
	return &Explainer{log: log, options: options, timeless: true}, recording.Flush(ctx)
}

// lookup is the work on one request.
type lookup struct {
	*Explainer
	Request
	span        store.Range
	horizon     store.Moment     // the moment as of which the story is told; later events are ignored
	chunks      []eventlog.Chunk // the frames that have been read to look single events up
	atHorizon   *projector.State // loaded only for a question about many pods
	oldest      *projector.State // the log's first state, loaded only for a pod that is older than the log
	oldestRules uint32           // the rules revision of the log's oldest writer; 0 until it is needed
}

// Explain tells a pod's story. It fails if there is no such pod, but not if a decision cannot be recomputed.
func (x *Explainer) Explain(ctx context.Context, request Request) (*Story, error) {
	q := &lookup{Explainer: x, Request: request}
	if err := q.setHorizon(ctx); err != nil {
		return nil, err
	}
	found, err := q.find(ctx)
	if errors.Is(err, ErrNotFound) {
		story := q.withoutPods(ctx)
		if story != nil {
			return story, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if len(found.pods) == 0 && !found.group.IsZero() {
		return q.withoutMembers(ctx, found.group)
	}
	var workload *Workload
	if found.byOwner {
		workload = q.workload(ctx, found.pods[0].Namespace, found.owner)
	}
	l, others, err := q.choose(ctx, found, workload)
	if err != nil {
		return nil, err
	}
	c := newCase(q, l, found.event)
	if err := c.gather(ctx); err != nil {
		return nil, err
	}
	c.findGang(ctx, found)
	story := c.tell(ctx)
	story.Facts = c.facts(story.Evidence)
	story.Others = others
	story.MoreOthers = len(found.pods) - 1 - len(others)
	story.openWith(workload, c.gang)
	if request.Node != "" {
		err = c.whyNot(ctx, story)
	}
	return story, errors.CombineErrors(err, ctx.Err())
}

func (q *lookup) setHorizon(ctx context.Context) (err error) {
	q.span, err = store.RangeOf(ctx, q.log)
	if err != nil {
		return err
	}
	q.horizon = q.span.Newest
	switch q.At {
	case 0, q.horizon.Seq:
	case q.span.Oldest.Seq:
		q.horizon = q.span.Oldest
	default:
		var e eventlog.Event
		e, err = q.event(ctx, q.At)
		q.horizon = store.MomentOf(e)
	}
	return err
}

func (q *lookup) event(ctx context.Context, seq uint64) (eventlog.Event, error) {
	chunk, err := q.chunk(ctx, seq)
	if err != nil {
		return eventlog.Event{}, err
	}
	return chunk.Events[seq-chunk.Frame.First], nil
}

func (q *lookup) chunk(ctx context.Context, seq uint64) (eventlog.Chunk, error) {
	for _, chunk := range q.chunks {
		if chunk.Frame.Ends(seq) {
			return chunk, nil
		}
	}
	if seq < q.span.Oldest.Seq || seq > q.span.Newest.Seq {
		return eventlog.Chunk{}, notFound("the log has no event %d: it holds %s to %s", seq, q.span.Oldest, q.span.Newest)
	}
	frame, err := eventlog.Locate(ctx, q.log, seq)
	if err != nil {
		return eventlog.Chunk{}, err
	}
	chunk, err := eventlog.ReadChunk(ctx, q.log, frame.Index)
	if err == nil {
		q.chunks = append(q.chunks, chunk)
	}
	return chunk, err
}
