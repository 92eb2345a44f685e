package store

import (
	"cmp"
	"context"
	"fmt"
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

// mark is what a snapshot's name says about it.
type mark struct {
	frame, seq uint64
	time       time.Time
}

func (m mark) String() string {
	return fmt.Sprintf("%012d-%012d-%s", m.frame, m.seq, m.time.UTC().Format(nameTime))
}

func parseMark(name string) (m mark, ok bool) {
	var stamp string
	if _, err := fmt.Sscanf(name, "%d-%d-%s", &m.frame, &m.seq, &stamp); err != nil {
		return mark{}, false
	}
	var err error
	m.time, err = time.Parse(nameTime, stamp)
	return m, err == nil && m.String() == name
}

func markOfBlob(name string) (mark, bool) { return parseMark(strings.TrimSuffix(name, path.Ext(name))) }

// catalog is the places in a log from which a state can be had.
type catalog struct {
	log    eventlog.Log
	bounds eventlog.Bounds
	blobs  []eventlog.BlobInfo
	// marks are the snapshots that the frames go on from, oldest first.
	// The zero mark, the empty state, leads them while the log has its first frame.
	marks []mark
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
		c.marks = append(c.marks, mark{})
	}
	for _, blob := range blobs {
		m, ok := markOfBlob(blob.Name)
		if ok && path.Ext(blob.Name) == stateBlob && m.frame > 0 && m.frame+1 >= bounds.First && m.frame <= bounds.Last {
			c.marks = append(c.marks, m)
		}
	}
	if len(c.marks) == 0 {
		return catalog{}, eventlog.Damaged(bounds.First, "the log begins here, and no snapshot covers what came before")
	}
	slices.SortFunc(c.marks, func(a, b mark) int { return cmp.Compare(a.frame, b.frame) })
	return c, nil
}

func (c catalog) newest() mark { return c.marks[len(c.marks)-1] }

// blobBytes returns the size of the blobs of the snapshots from a frame on.
func (c catalog) blobBytes(from uint64) (bytes int64) {
	for _, blob := range c.blobs {
		if m, ok := markOfBlob(blob.Name); ok && m.frame >= from {
			bytes += blob.Size
		}
	}
	return bytes
}

// snapshot reads a snapshot, and checks that it belongs to this chain.
func (c catalog) snapshot(ctx context.Context, m mark) (snapshot, error) {
	data, err := c.log.Blob(ctx, m.String()+stateBlob)
	if err != nil {
		return snapshot{}, err
	}
	s, err := decodeSnapshot(data)
	if err != nil {
		return snapshot{}, m.damaged(err)
	}
	if s.at.Frame != m.frame || s.at.Seq != m.seq {
		return snapshot{}, m.damaged(errors.Newf("it was taken at frame %d", s.at.Frame))
	}
	onChain, err := c.holds(ctx, s.at)
	if err == nil && !onChain {
		err = m.damaged(errors.Newf("its hash of frame %d is not the log's", m.frame))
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

func (m mark) damaged(err error) error {
	if errors.HasType(err, &eventlog.NewerFormat{}) {
		return errors.Wrapf(err, "snapshot %s", m)
	}
	return eventlog.Damaged(0, "snapshot %s: %v", m, err)
}

func isDamage(err error) bool { return errors.HasType(err, &eventlog.Damage{}) }
