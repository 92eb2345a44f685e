package stream

import (
	"context"
	"iter"
	"log/slog"
	"sync"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
)

// Reader is a log that is open for reading.
type Reader interface {
	eventlog.Log
	// Running reports whether a server has the log open, so that it may yet grow.
	Running() bool
	// Liveness asks the scheduler how it is, and takes a few seconds at most. It returns the writer's answer, or else a
	// standby's. Any error but ErrNoScheduler and ErrMayNotAsk says that NATS cannot serve the log.
	Liveness(ctx context.Context) (Liveness, error)
	// Hold asks the scheduler's retention to remove nothing until ctx ends or release is called,
	// which the caller must do. Retention does not wait for ever, nor in a log that is nearly full.
	Hold(ctx context.Context) (release func())
	Close() error
}

// ReadRemote opens the log on an external server. It creates nothing but short-lived consumers.
// Once it has reached a server, it and the Reader wait out an election.
func ReadRemote(ctx context.Context, remote Remote) (Reader, error) {
	conn, err := remote.connect(slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	c, err := newClient(conn, remote.name())
	if err != nil {
		return nil, err
	}
	_, err = retryRead(ctx, Unavailable, func(ctx context.Context) (struct{}, error) { return struct{}{}, c.attachRemote(ctx) })
	if err != nil {
		conn.Close()
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			err = errors.WithHint(err, "Give --nats-stream the name that the scheduler uses.")
		}
		return nil, errors.Wrapf(err, "%s", remote)
	}
	return retryingReader{client: c}, nil
}

func (c *client) attachRemote(ctx context.Context) (err error) {
	c.stream, err = c.lookUp(ctx)
	if err != nil {
		return err
	}
	objects, err := c.js.ObjectStore(ctx, blobBucket(c.name))
	if err != nil {
		return errors.Wrapf(err, "opening the object store %s", blobBucket(c.name))
	}
	bucket, err := c.js.KeyValue(ctx, headBucket(c.name))
	if err != nil {
		return errors.Wrapf(err, "opening the bucket %s", headBucket(c.name))
	}
	c.blobStore = objectBlobs{js: c.js, bucket: blobBucket(c.name), store: objects}
	c.heads = func(ctx context.Context) ([]head, error) {
		h, err := sharedHead{bucket: bucket}.read(ctx)
		return []head{h}, err
	}
	return nil
}

// ReadDir opens the log of a data directory, and changes nothing in it. It reads through the
// socket while a scheduler runs there and from the files otherwise, across restarts.
func ReadDir(ctx context.Context, dir string) (Reader, error) {
	d := directory(dir)
	if !exists(d.log()) {
		err := errors.Newf("%s holds no log", dir)
		if exists(d.remoteHead()) {
			return nil, errors.WithHint(err, "Its scheduler keeps the log in an external NATS: give --from that URL.")
		}
		return nil, err
	}
	r := &dirReader{fileBlobs: d.blobs(), dir: d}
	if _, err := r.Bounds(ctx); err != nil {
		return nil, errors.CombineErrors(err, r.Close())
	}
	return r, nil
}

// dirReader reads a data directory through its socket or from its files, whichever is possible at the moment.
type dirReader struct {
	fileBlobs
	dir directory

	mu      sync.Mutex
	running *client
	stopped *stopped
}

// current returns the running server, or else the files. If it has the files open, it looks for a server only on refresh.
func (r *dirReader) current(ctx context.Context, refresh bool) (eventlog.Log, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running != nil && !r.running.conn.IsClosed() {
		return r.running, nil
	}
	if r.stopped != nil && !refresh {
		return r.stopped, nil
	}
	r.running = r.dial(ctx)
	if r.running != nil {
		r.stopped = nil
		return r.running, nil
	}
	// An unchanged head shows that no scheduler has run since the files were listed.
	h, err := readHead(r.dir.head())
	if err == nil && r.stopped != nil && h == r.stopped.head {
		return r.stopped, nil
	}
	r.stopped, err = openStopped(r.dir)
	return r.stopped, err
}

// dial returns nil if no scheduler answers.
func (r *dirReader) dial(ctx context.Context) *client {
	conn, err := nats.Connect("", nats.InProcessServer(r.dir), nats.NoReconnect(),
		nats.ErrorHandler(logErrors(slog.New(slog.DiscardHandler))))
	if err != nil {
		return nil
	}
	c, err := newClient(conn, DefaultName)
	if err != nil {
		return nil
	}
	c.blobStore = r.fileBlobs
	c.fullFiles = &fullFiles{dir: r.dir}
	c.heads = func(context.Context) ([]head, error) {
		h, err := readHead(r.dir.head())
		return []head{h}, err
	}
	c.stream, err = c.lookUp(ctx)
	if err != nil {
		conn.Close()
		return nil
	}
	return c
}

// ask calls question with the current log, and once more if the scheduler stopped meanwhile.
func ask[T any](ctx context.Context, r *dirReader, refresh bool, question func(eventlog.Log) (T, error)) (answer T, err error) {
	for range 2 {
		var log eventlog.Log
		log, err = r.current(ctx, refresh)
		if err != nil {
			break
		}
		answer, err = question(log)
		c, running := log.(*client)
		serverStopped := err != nil && running && (c.conn.IsClosed() || Unavailable(err))
		if !serverStopped {
			break
		}
		c.conn.Close()
	}
	return answer, err
}

func (r *dirReader) Bounds(ctx context.Context) (eventlog.Bounds, error) {
	return ask(ctx, r, true, func(log eventlog.Log) (eventlog.Bounds, error) { return log.Bounds(ctx) })
}

func (r *dirReader) Frame(ctx context.Context, index uint64) (eventlog.Frame, error) {
	return ask(ctx, r, false, func(log eventlog.Log) (eventlog.Frame, error) { return log.Frame(ctx, index) })
}

func (r *dirReader) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	return func(yield func(eventlog.Frame, error) bool) {
		next := first
		_, err := ask(ctx, r, false, func(log eventlog.Log) (struct{}, error) {
			for f, err := range log.Frames(ctx, next, last) {
				if err != nil || !yield(f, nil) {
					return struct{}{}, err
				}
				next++
			}
			return struct{}{}, nil
		})
		if err != nil {
			yield(eventlog.Frame{}, err)
		}
	}
}

func (r *dirReader) Hold(ctx context.Context) (release func()) {
	log, _ := r.current(ctx, true) // the reading that follows meets the same error
	if c, running := log.(*client); running {
		return c.Hold(ctx)
	}
	return func() {}
}

func (r *dirReader) Running() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.running != nil && r.running.Running()
}

func (r *dirReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running != nil {
		return r.running.Close()
	}
	return nil
}
