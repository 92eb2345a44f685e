package archive

import (
	"context"
	"io/fs"
	"iter"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"k8s.io/utils/lru"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/seal"
)

// refreshEvery spares the bucket, since one question asks for the bounds many times.
const refreshEvery = time.Second

// Log is one chain of an archive, as far as a seal covers it. It implements eventlog.Log, and checks no signature.
type Log struct {
	archive *Archive
	cache   *lru.Cache // of segments' contents

	follows bool

	// listing is held while the newest seal or the blobs are looked for, and guards the two fields after it.
	listing   sync.Mutex
	refreshed time.Time
	blobs     []eventlog.BlobInfo

	mu       sync.Mutex
	seal     seal.Signed
	segments []segment // those that have been listed, in the order of their names; replaced, and never changed
}

// LogAt returns the log that ends at a seal.
func (a *Archive) LogAt(s seal.Signed) *Log {
	return &Log{archive: a, cache: lru.New(cachedSegments), seal: s}
}

// Log returns the newest chain, which grows with each seal, or else the one that the location named.
func (a *Archive) Log(ctx context.Context) (*Log, error) {
	last, err := a.Newest(ctx)
	ended := a.chain != "" && a.chain != last.Chain
	if err == nil && ended {
		last, err = a.lastOfChain(ctx, a.chain, last)
	}
	if err != nil {
		return nil, err
	}
	l := a.LogAt(last)
	l.follows = !ended
	l.refreshed = time.Now()
	return l, nil
}

// Follows reports whether the log grows with each new seal.
func (l *Log) Follows() bool { return l.follows }

// Seal returns the seal at which the log ends.
func (l *Log) Seal() seal.Signed {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.seal
}

// advance moves the log's end to a later seal of its chain.
func (l *Log) advance(s seal.Signed) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seal = s
}

func (l *Log) refresh(ctx context.Context) error {
	l.listing.Lock()
	defer l.listing.Unlock()
	if !l.follows || time.Since(l.refreshed) < refreshEvery {
		return nil
	}
	newest, err := l.archive.Newest(ctx)
	current := l.Seal()
	switch {
	case err != nil:
		return err
	case newest.Number <= current.Number:
	case current.Number > 0 && newest.Chain != current.Chain:
		// The mark makes a reader that can start over do so.
		return errors.Mark(errors.Newf("%s has ended in a break, and %s goes on in %s", current.Chain, l.archive, newest.Chain), eventlog.ErrPurged)
	default:
		l.advance(newest)
	}
	l.refreshed = time.Now()
	return nil
}

// Bounds implements eventlog.Log.
func (l *Log) Bounds(ctx context.Context) (eventlog.Bounds, error) {
	err := l.refresh(ctx)
	s := l.Seal()
	return eventlog.Bounds{First: s.Start.Frame + 1, Last: s.End.Frame, Bytes: s.Bytes, Head: s.End, Generation: s.Generation}, err
}

// Frame implements eventlog.Log.
func (l *Log) Frame(ctx context.Context, index uint64) (eventlog.Frame, error) {
	return l.frame(ctx, index, 0)
}

// Frames implements eventlog.Log.
func (l *Log) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	return func(yield func(eventlog.Frame, error) bool) {
		for index := first; index <= last; index++ {
			f, err := l.frame(ctx, index, last)
			if !yield(f, err) || err != nil {
				return
			}
		}
	}
}

// frame is Frame for a reader that means to go on up to a last frame.
func (l *Log) frame(ctx context.Context, index, last uint64) (eventlog.Frame, error) {
	s := l.Seal()
	switch {
	case ctx.Err() != nil:
		return eventlog.Frame{}, errors.WithStack(ctx.Err())
	case index <= s.Start.Frame:
		return eventlog.Frame{}, errors.Mark(errors.Newf("frame %d is before the start of the archive", index), eventlog.ErrPurged)
	case index > s.End.Frame:
		return eventlog.Frame{}, damaged(index, "the archive ends at frame %d", s.End.Frame)
	}
	c, err := l.open(ctx, index, last)
	if err != nil {
		return eventlog.Frame{}, err
	}
	return c.frames.Frame(ctx, index)
}

// Blobs implements eventlog.Log.
func (l *Log) Blobs(ctx context.Context) ([]eventlog.BlobInfo, error) {
	l.listing.Lock()
	defer l.listing.Unlock()
	s := l.Seal()
	listed := ""
	if len(l.blobs) > 0 {
		listed = l.blobs[len(l.blobs)-1].Name
	}
	if listed < s.Snapshot {
		files, err := l.archive.listAll(ctx, path.Join(s.Chain, snapshotsFolder), listed)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			if f.name <= s.Snapshot {
				l.blobs = append(l.blobs, eventlog.BlobInfo{Name: f.name, Size: f.size})
			}
		}
	}
	return slices.Clone(l.blobs), nil
}

// Blob implements eventlog.Log.
func (l *Log) Blob(ctx context.Context, name string) ([]byte, error) {
	s := l.Seal()
	if name > s.Snapshot || name != path.Base(name) {
		return nil, errors.Wrapf(eventlog.ErrNoBlob, "%s", name)
	}
	data, err := l.archive.storage.get(ctx, path.Join(s.Chain, snapshotsFolder, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Wrapf(eventlog.ErrNoBlob, "%s", name)
	}
	return data, err
}
