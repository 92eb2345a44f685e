package stream

import (
	"bytes"
	"context"
	"iter"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream/internal/blocks"
)

// releaseAfter is how long the files that were read last stay in memory.
const releaseAfter = 5 * time.Second

// fullFiles reads frames from all but the newest file of a running embedded server. The server must not
// be asked for them: if it finds one of those files damaged, it cuts off the sound frames behind the damage.
type fullFiles struct {
	dir directory

	mu      sync.Mutex
	files   *blocks.Files // nil until they are listed
	release *time.Timer
}

// list returns the files, and the first frame that is not in a full one.
func (f *fullFiles) list() (*blocks.Files, uint64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.files == nil || f.files.Outdated() {
		files, err := f.dir.blocks().Open()
		if err != nil {
			return nil, 0, err
		}
		f.files = files
		f.release = time.AfterFunc(releaseAfter, files.Release)
	}
	f.release.Reset(releaseAfter)
	end, err := f.files.FirstOfNewest(1)
	return f.files, end, err
}

// forget has the files listed again, since retention may have removed some.
func (f *fullFiles) forget() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.files = nil
}

// checkPurge returns an *eventlog.Damage if a purge up to a frame would make the server read, and so cut, a damaged file that stays.
func (f *fullFiles) checkPurge(first uint64) error {
	f.forget()
	files, end, err := f.list()
	if err != nil || first >= end {
		return err
	}
	return files.CheckFileOf(first)
}

// readFull yields those of the frames first to last that are in full files. It returns the frame that
// the server is to be asked for next, which is beyond last after an error, or if yield wants no more.
func (c *client) readFull(ctx context.Context, first, last uint64, yield func(eventlog.Frame, error) bool) (next uint64) {
	if c.fullFiles == nil || first > last {
		return first
	}
	next = first
	// Retention may remove a file while it is read. So a failure is believed only if it comes
	// again at the same frame, with a new list of the files, and the log's start has not moved.
	var failedAt, failedFirst uint64
	for {
		files, end, err := c.fullFiles.list()
		if err == nil && next >= end {
			return next
		}
		bounds, boundsErr := c.Bounds(ctx)
		if boundsErr != nil {
			yield(eventlog.Frame{}, boundsErr)
			return last + 1
		}
		// A file keeps its purged frames until it is removed or rewritten.
		if next < bounds.First {
			yield(eventlog.Frame{}, errors.Wrapf(eventlog.ErrPurged, "frame %d", next))
			return last + 1
		}
		if err == nil {
			for frame, frameErr := range scanFiles(ctx, files, next, min(last, end-1)) {
				err = frameErr
				if err != nil {
					break
				}
				if !yield(frame, nil) {
					return last + 1
				}
				next++
			}
		}
		if next > last {
			return next
		}
		if err == nil {
			continue // more files may have filled meanwhile
		}
		if failedAt == next && failedFirst == bounds.First {
			yield(eventlog.Frame{}, err)
			return last + 1
		}
		failedAt = next
		failedFirst = bounds.First
		c.fullFiles.forget()
	}
}

func frameIn(ctx context.Context, files *blocks.Files, index uint64) (eventlog.Frame, error) {
	if err := ctx.Err(); err != nil {
		return eventlog.Frame{}, errors.WithStack(err)
	}
	data, err := files.Message(index)
	if err != nil {
		return eventlog.Frame{}, err
	}
	// A frame that is kept must not keep its whole file in memory.
	return eventlog.ParseFrame(index, bytes.Clone(data))
}

// scanFiles yields the frames first to last, and stops after an error.
func scanFiles(ctx context.Context, files *blocks.Files, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	return func(yield func(eventlog.Frame, error) bool) {
		endScan := files.BeginScan()
		defer endScan()
		for index := first; index <= last; index++ {
			frame, err := frameIn(ctx, files, index)
			if !yield(frame, err) || err != nil {
				return
			}
		}
	}
}
