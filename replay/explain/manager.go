package explain

import (
	"context"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/journal"
)

// provenManager returns the field manager of a change to a pod, or "" if it may be left over from the version before.
// A pod's events do not say which writer logged them, so the rules of the log's oldest writer stand for all.
func (q *lookup) provenManager(ctx context.Context, before string, o *eventlog.Observed) string {
	if q.oldestRules == 0 {
		q.oldestRules = q.readOldestRules(ctx)
	}
	return journal.ManagerOfChange(q.oldestRules, before, o)
}

// readOldestRules takes the first revision, which proves least, if the log does not say.
func (q *lookup) readOldestRules(ctx context.Context) uint32 {
	var epoch *eventlog.Epoch
	if head, err := store.HeadAt(ctx, q.log, q.span.Oldest.Seq); err == nil {
		epoch, _ = head.Epoch()
	} else if e, err := q.event(ctx, 1); err == nil {
		epoch, _ = e.Body.(*eventlog.Epoch)
	}
	if epoch == nil {
		return 1
	}
	return epoch.Rules
}
