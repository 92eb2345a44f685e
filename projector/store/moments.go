package store

import (
	"context"

	"github.com/berth-scheduler/berth/eventlog"
)

// Snapshots returns the moments of a log's snapshots, oldest first.
func Snapshots(ctx context.Context, log eventlog.Log) ([]Moment, error) {
	c, err := readCatalog(ctx, log)
	var moments []Moment
	for _, m := range c.marks {
		if m.frame > 0 {
			moments = append(moments, Moment{m.seq, m.time})
		}
	}
	return moments, err
}
