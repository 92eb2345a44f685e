package store

import (
	"context"
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Starts returns the events after which a fold can begin, in order: 0 while the log has its first frame, and that of each snapshot.
func Starts(ctx context.Context, log eventlog.Log) ([]uint64, error) {
	c, err := readCatalog(ctx, log)
	var starts []uint64
	for _, id := range c.snapshots {
		starts = append(starts, id.seq)
	}
	return slices.Compact(starts), err
}

// HeadAt returns the state at one of Starts, with its time and its Epoch but without its objects, which take far longer to restore.
func HeadAt(ctx context.Context, log eventlog.Log, seq uint64) (*projector.State, error) {
	if seq == 0 {
		return projector.New(), nil
	}
	s, err := snapshotAfter(ctx, log, seq)
	if err != nil {
		return nil, err
	}
	var head *projector.State
	err = s.scan(func(entries iter.Seq[projector.Entry]) error {
		head, err = projector.RestoreHead(entries)
		return err
	})
	return head, err
}
