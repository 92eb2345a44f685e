package incident

import (
	"context"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/replay/source"
)

// Query chooses a stretch of a log, and the pods and nodes in it.
type Query struct {
	Since, Until string    // as the flags take them; empty for the log's start and end
	Now          time.Time // from which a moment such as 15m counts back
	Pods         filter.Filter
	Node         filter.Pattern
}

// Stretch is the events that an answer rests on. First is Last+1 if there are none.
type Stretch struct {
	First    uint64             `json:"first"`
	Last     uint64             `json:"last"`
	Coverage *coverage.Coverage `json:"coverage"`
}

func (q *Query) resolve(ctx context.Context, src *source.Source) (s Stretch, err error) {
	s.First, s.Last, err = src.Between(ctx, q.Since, q.Until, q.Now)
	if err != nil {
		return s, err
	}
	s.Coverage, err = coverage.OfStretch(ctx, src, s.First, s.Last, q.Since, q.Until, q.Now)
	return s, err
}

// keepsVictim is for the step that showed the eviction.
func (q *Query) keepsVictim(s *step, e *Eviction) bool {
	return q.Node.Matches(e.Node) && q.Pods.Matches(e.key, s.lastPod().Labels)
}

// keepsWorkload applies the filter for pods to the workload that makes them. Their names are its own, a dash and more.
func (q *Query) keepsWorkload(w Workload, podLabels map[string]string) bool {
	prefix := eventlog.Key{Namespace: w.Namespace, Name: w.Name + "-"}
	return q.Pods.Matches(w.Key, podLabels) || q.Pods.Matches(prefix, podLabels)
}
