package eventlog

import (
	"context"
	"iter"
)

// Log is a stored log, for reading. It is safe for concurrent use. A Log
// checks each frame by itself; a Cursor checks the chain between them.
type Log interface {
	Bounds(ctx context.Context) (Bounds, error)
	// Frame returns one frame within the bounds. The error is ErrPurged
	// for a frame before them, and a *Damage for one that is lost.
	Frame(ctx context.Context, index uint64) (Frame, error)
	// Frames yields the frames first to last, and stops after an error of Frame's.
	Frames(ctx context.Context, first, last uint64) iter.Seq2[Frame, error]
	// Blobs lists the blobs, by name. Snapshots are kept in them.
	Blobs(ctx context.Context) ([]BlobInfo, error)
	// Blob returns a blob's content, or ErrNoBlob.
	Blob(ctx context.Context, name string) ([]byte, error)
}

// Store is a Log that can be written.
type Store interface {
	Log
	// Append returns nil once the frame is durable, and ErrFenced if another
	// writer has its place. After any other error its fate is unknown, and
	// appending the same frame again is safe.
	Append(ctx context.Context, f Frame) error
	// Purge removes the frames before first. The newest frame always stays.
	Purge(ctx context.Context, first uint64) error
	// PutBlob stores a blob, whole or not at all.
	PutBlob(ctx context.Context, name string, data []byte) error
	// DeleteBlob removes a blob, if there is one.
	DeleteBlob(ctx context.Context, name string) error
}

// Bounds says which frames a log holds. An empty log has Last == First-1.
type Bounds struct {
	First, Last uint64
	Bytes       int64 // that the frames take in storage
	// Head is a position that the log is known to have reached. It is kept
	// outside the log, because a log cut short is still a valid chain.
	Head Position
	// Generation is empty unless repair or restore made this log, or it went on from a lost tail. Then it is a
	// unique name, and a head or a cache that was recorded under another name says nothing about this log.
	Generation string
}

// Empty reports whether the log holds no frame.
func (b Bounds) Empty() bool { return b.Last < b.First }

// Room is the bytes that a log's frames and blobs may take in all. It is zero if that is not known.
type Room struct {
	// Limit is the log's own bound.
	Limit int64
	// Capacity is less than Limit while others fill the volume.
	Capacity int64
}

// BlobInfo describes a blob.
type BlobInfo struct {
	Name string
	Size int64
}

// EachFrame implements Log.Frames for a log whose Frame is cheap.
func EachFrame(ctx context.Context, log Log, first, last uint64) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		for index := first; index <= last; index++ {
			var f Frame
			err := ctx.Err()
			if err == nil {
				f, err = log.Frame(ctx, index)
			}
			if !yield(f, err) || err != nil {
				return
			}
		}
	}
}
