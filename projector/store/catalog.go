package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// A snapshot is three blobs with one name and these endings. The state is written last.
const (
	filterBlob = ".filter"
	indexBlob  = ".pods"
	stateBlob  = ".state"

	nameTime = "20060102T150405.000000Z"
)

// snapshotID is what a snapshot's name says about it.
type snapshotID struct {
	frame, seq uint64
	time       time.Time
}

func (id snapshotID) moment() Moment { return Moment{Seq: id.seq, Time: id.time} }

func (id snapshotID) String() string {
	return fmt.Sprintf("%012d-%012d-%s", id.frame, id.seq, id.time.UTC().Format(nameTime))
}

func parseID(name string) (id snapshotID, ok bool) {
	var stamp string
	if _, err := fmt.Sscanf(name, "%d-%d-%s", &id.frame, &id.seq, &stamp); err != nil {
		return snapshotID{}, false
	}
	var err error
	id.time, err = time.Parse(nameTime, stamp)
	return id, err == nil && id.String() == name
}

func idOfBlob(name string) (snapshotID, bool) {
	return parseID(strings.TrimSuffix(name, path.Ext(name)))
}

// catalog is a listing of a log's bounds and snapshots at one moment.
type catalog struct {
	log    eventlog.Log
	bounds eventlog.Bounds
	blobs  []eventlog.BlobInfo
	// snapshots are those from which the frames go on, oldest first. While the
	// log has its first frame, they begin with the zero value, which stands for the empty state.
	snapshots []snapshotID
}

func readCatalog(ctx context.Context, log eventlog.Log) (catalog, error) {
	blobs, err := log.Blobs(ctx)
	if err != nil {
		return catalog{}, err
	}
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return catalog{}, err
	}
	c := catalog{log: log, bounds: bounds, blobs: blobs}
	if bounds.First == 1 {
		c.snapshots = append(c.snapshots, snapshotID{})
	}
	for _, blob := range blobs {
		id, ok := idOfBlob(blob.Name)
		withinLog := id.frame > 0 && id.frame+1 >= bounds.First && id.frame <= bounds.Last
		if ok && path.Ext(blob.Name) == stateBlob && withinLog {
			c.snapshots = append(c.snapshots, id)
		}
	}
	if len(c.snapshots) == 0 {
		return catalog{}, eventlog.Damaged(bounds.First, "the log begins here, and no snapshot covers what came before")
	}
	slices.SortFunc(c.snapshots, func(a, b snapshotID) int { return cmp.Compare(a.frame, b.frame) })
	return c, nil
}

func (c catalog) newest() snapshotID { return c.snapshots[len(c.snapshots)-1] }

// blobBytes returns the size of all the snapshots' blobs.
func (c catalog) blobBytes() (bytes int64) {
	for _, blob := range c.blobs {
		if _, ok := idOfBlob(blob.Name); ok {
			bytes += blob.Size
		}
	}
	return bytes
}

// snapshot reads a snapshot, and checks that it belongs to this chain.
func (c catalog) snapshot(ctx context.Context, id snapshotID) (snapshot, error) {
	data, err := c.log.Blob(ctx, id.String()+stateBlob)
	if err != nil {
		return snapshot{}, err
	}
	s, err := decodeSnapshot(data)
	if err != nil {
		return snapshot{}, id.damaged(err)
	}
	if s.at.Frame != id.frame || s.at.Seq != id.seq {
		return snapshot{}, id.damaged(errors.Newf("it was taken at frame %d", s.at.Frame))
	}
	onChain, err := c.holds(ctx, s.at)
	if isDamage(err) && id.frame < c.bounds.Last {
		// The next frame has the same hash in it, so history after a lost frame or a missing bundle can still be read.
		next, nextErr := c.log.Frame(ctx, id.frame+1)
		if nextErr == nil && next.Start() == s.at {
			return s, nil
		}
	}
	if err == nil && !onChain {
		err = id.damaged(errors.Newf("its hash of frame %d is not the log's", id.frame))
	}
	return s, err
}

// holds reports whether a position within the bounds is on the log's chain.
func (c catalog) holds(ctx context.Context, p eventlog.Position) (bool, error) {
	switch {
	case p.Frame >= c.bounds.First:
		f, err := c.log.Frame(ctx, p.Frame)
		return f.End() == p, err
	case c.bounds.Empty():
		return p == c.bounds.Head, nil
	default:
		f, err := c.log.Frame(ctx, p.Frame+1)
		return f.Start() == p, err
	}
}

func (id snapshotID) damaged(err error) error {
	if errors.HasType(err, &eventlog.NewerFormat{}) {
		return errors.Wrapf(err, "snapshot %s", id)
	}
	return eventlog.Damaged(0, "snapshot %s: %v", id, err)
}

func isDamage(err error) bool { return eventlog.AsDamage(err) != nil }

// readChunks yields the frames after one up to another, with their events. Unlike a Cursor, it needs no position to start from.
func readChunks(ctx context.Context, log eventlog.Log, after, last uint64) iter.Seq2[eventlog.Chunk, error] {
	return func(yield func(eventlog.Chunk, error) bool) {
		var cursor *eventlog.Cursor
		for f, err := range log.Frames(ctx, after+1, last) {
			chunk := eventlog.Chunk{Frame: f}
			if cursor == nil {
				cursor = eventlog.NewCursor(f.Start())
			}
			if err == nil {
				chunk.Events, err = cursor.Decode(f)
			}
			if !yield(chunk, err) || err != nil {
				return
			}
		}
	}
}
