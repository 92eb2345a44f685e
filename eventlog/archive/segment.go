package archive

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
)

const (
	cachedSegments = 48
	// fetchedTogether hides a bucket's latency, since a quiet cluster has a small file for each minute.
	fetchedTogether = 8
)

// segment is a file of frames. Two overlap if a sealer stored one and failed before its seal.
type segment struct {
	first, last uint64
	missing     bool // no file holds these frames
}

func (s segment) name() string { return fmt.Sprintf("%012d-%d.bundle", s.last, s.first) }

func (s segment) path(chain string) string { return path.Join(chain, framesFolder, s.name()) }

// segmentsFrom returns a name that sorts just before the segments that reach a frame.
func segmentsFrom(frame uint64) string { return fmt.Sprintf("%012d", frame) }

func parseSegment(name string) (s segment, ok bool) {
	_, err := fmt.Sscanf(name, "%d-%d.bundle", &s.last, &s.first)
	return s, err == nil && s.name() == name
}

func segmentsIn(files []file) []segment {
	var segments []segment
	for _, f := range files {
		if s, ok := parseSegment(f.name); ok {
			segments = append(segments, s)
		}
	}
	return segments
}

// content is a segment that has been fetched.
type content struct {
	sum    eventlog.Hash
	frames *bundle.Bundle
	damage *eventlog.Damage // in the place of frames
}

// known returns the segments that have been listed, from the one that holds a frame on, or nil if none does.
func (l *Log) known(index uint64) []segment {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, _ := slices.BinarySearchFunc(l.segments, index, func(s segment, index uint64) int { return cmp.Compare(s.last, index) })
	offset := slices.IndexFunc(l.segments[from:], func(s segment) bool { return s.first <= index })
	if offset < 0 {
		return nil
	}
	return l.segments[from+offset:]
}

// locate is known, with a listing if need be.
func (l *Log) locate(ctx context.Context, index uint64) ([]segment, error) {
	segments := l.known(index)
	if segments != nil {
		return segments, nil
	}
	last := l.Seal()
	files, err := l.archive.storage.list(ctx, path.Join(last.Chain, framesFolder), segmentsFrom(index))
	if err != nil {
		return nil, err
	}
	listed := segmentsIn(files)
	// A gap is remembered too, or a search that steps over it would cost a listing for each frame.
	gap := segment{first: index, last: last.End.Frame, missing: true}
	for _, s := range listed {
		gap.last = min(gap.last, max(s.first, 1)-1)
	}
	if gap.last >= gap.first {
		listed = append(listed, gap)
	}
	l.mu.Lock()
	merged := slices.Concat(l.segments, listed)
	slices.SortFunc(merged, func(a, b segment) int { return cmp.Or(cmp.Compare(a.last, b.last), cmp.Compare(a.first, b.first)) })
	l.segments = slices.Compact(merged)
	l.mu.Unlock()
	segments = l.known(index)
	if segments != nil {
		return segments, nil
	}
	return []segment{{first: index, last: index, missing: true}}, nil
}

// fetch returns an error only if the storage fails. What is wrong with the file is part of the content.
func (l *Log) fetch(ctx context.Context, s segment) (*content, error) {
	if s.missing {
		return &content{damage: damaged(s.first, "no file of %s holds frames %d to %d", l.archive, s.first, s.last)}, nil
	}
	if cached, ok := l.cache.Get(s); ok {
		return cached.(*content), nil
	}
	name := s.path(l.Seal().Chain)
	data, err := l.archive.storage.get(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return &content{damage: damaged(s.first, "%s of %s is missing", name, l.archive)}, nil
	}
	if err != nil {
		return nil, err
	}
	c := &content{sum: sha256.Sum256(data)}
	c.frames, err = bundle.Read(bytes.NewReader(data), int64(len(data)))
	damage := eventlog.AsDamage(err)
	if damage != nil {
		c.damage = damaged(min(max(damage.Frame, s.first), s.last), "%s of %s: %s", name, l.archive, damage.Cause)
	} else if err != nil {
		c.damage = damaged(s.first, "%s of %s: %v", name, l.archive, err)
	} else if c.frames.Start().Frame+1 != s.first {
		c.damage = damaged(s.first, "%s of %s begins with frame %d", name, l.archive, c.frames.Start().Frame+1)
	}
	l.cache.Add(s, c)
	return c, nil
}

// open returns the segment that holds a frame. If it must fetch that, it also fetches a few of those that follow, up to a last frame.
func (l *Log) open(ctx context.Context, index, last uint64) (*content, error) {
	segments, err := l.locate(ctx, index)
	if err != nil {
		return nil, err
	}
	var ahead errgroup.Group
	if _, cached := l.cache.Get(segments[0]); !cached {
		for _, s := range segments[1:min(len(segments), fetchedTogether)] {
			if s.first <= last {
				ahead.Go(func() error {
					_, err := l.fetch(ctx, s)
					return err
				})
			}
		}
	}
	c, err := l.fetch(ctx, segments[0])
	_ = ahead.Wait() // What failed is fetched again when its turn comes.
	if err == nil && c.damage != nil {
		damage := *c.damage // A cursor fills in the event, so each reader gets a copy.
		err = &damage
	}
	return c, err
}
