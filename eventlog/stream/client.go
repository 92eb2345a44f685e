package stream

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	requestTimeout = 5 * time.Second
	retryPause     = 250 * time.Millisecond

	// fewFrames are fetched one by one, which is cheaper than making a consumer.
	fewFrames = 128
	// A consumer that is silent for this long has skipped a frame or lost its server.
	consumerSilence = time.Second
	prefetchFrames  = 1024
	prefetchBytes   = 2 << 20
)

type blobStore interface {
	Blobs(ctx context.Context) ([]eventlog.BlobInfo, error)
	Blob(ctx context.Context, name string) ([]byte, error)
	put(ctx context.Context, name string, data []byte) error
	delete(ctx context.Context, name string) error
}

// client is the eventlog.Log of a running server.
type client struct {
	blobStore
	conn   *nats.Conn
	js     jetstream.JetStream
	name   string
	stream jetstream.Stream
	// heads returns the records of the head that this reader can reach.
	heads func(context.Context) ([]head, error)
	// fullFiles is nil with an external server.
	fullFiles *fullFiles
	// report is the consumer that holds this reader's last ReportSeal, if any.
	report string

	numberingMu sync.Mutex
	numbering   numbering
}

func newClient(conn *nats.Conn, name string) (*client, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		conn.Close()
		return nil, errors.WithStack(err)
	}
	return &client{conn: conn, js: js, name: name}, nil
}

// lookUp returns a fresh handle, because refreshing a shared one is not safe.
func (c *client) lookUp(ctx context.Context) (jetstream.Stream, error) {
	stream, err := c.findStream(ctx, c.name)
	if err != nil {
		return nil, err
	}
	_, err = c.learnNumbering(stream.CachedInfo())
	return stream, err
}

func (c *client) findStream(ctx context.Context, name string) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := c.js.Stream(ctx, name)
	return stream, errors.Wrapf(err, "looking up the stream %s", name)
}

// leaderless reports whether a replica without a leader has answered from what it has, which may be old.
func leaderless(info *jetstream.StreamInfo) bool {
	return info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "")
}

// streamInfo is leaderInfo with the log's first and last sequence numbers turned into those of frames.
func (c *client) streamInfo(ctx context.Context, name string) (*jetstream.StreamInfo, error) {
	info, err := c.leaderInfo(ctx, name)
	if err != nil || name != c.name {
		return info, err
	}
	n, err := c.learnNumbering(info)
	if err != nil {
		return nil, err
	}
	return n.inFrames(info), nil
}

// leaderInfo returns what the leader of a stream says about it.
func (c *client) leaderInfo(ctx context.Context, name string) (*jetstream.StreamInfo, error) {
	stream, err := c.findStream(ctx, name)
	if err != nil {
		return nil, err
	}
	if leaderless(stream.CachedInfo()) {
		return nil, errors.Wrapf(errNoLeader, "the stream %s", name)
	}
	return stream.CachedInfo(), nil
}

// Bounds implements eventlog.Log.
func (c *client) Bounds(ctx context.Context) (eventlog.Bounds, error) {
	// The head is read first, so that a sound log is never behind it.
	heads, err := c.heads(ctx)
	if err != nil {
		return eventlog.Bounds{}, err
	}
	info, err := c.streamInfo(ctx, c.name)
	if err != nil {
		return eventlog.Bounds{}, err
	}
	bounds := eventlog.Bounds{
		First: max(info.State.FirstSeq, 1), Last: info.State.LastSeq, Bytes: int64(info.State.Bytes),
		Generation: generationOf(info),
	}
	for _, h := range heads {
		if h.of(bounds.Generation).Frame > bounds.Head.Frame {
			bounds.Head = h.Position
		}
	}
	return bounds, nil
}

// Frame implements eventlog.Log.
func (c *client) Frame(ctx context.Context, index uint64) (frame eventlog.Frame, err error) {
	next := c.readFull(ctx, index, index, func(f eventlog.Frame, fileErr error) bool {
		frame = f
		err = fileErr
		return true
	})
	if next > index {
		return frame, err
	}
	return c.fetch(ctx, index)
}

// fetch asks the stream's leader for a frame.
func (c *client) fetch(ctx context.Context, index uint64) (eventlog.Frame, error) {
	data, err := c.message(ctx, index)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		bounds, err := c.Bounds(ctx)
		if err != nil {
			return eventlog.Frame{}, err
		}
		if index < bounds.First {
			return eventlog.Frame{}, errors.Wrapf(eventlog.ErrPurged, "frame %d", index)
		}
		return eventlog.Frame{}, eventlog.Damaged(index, "the stream %s has lost it", c.name)
	}
	if err != nil {
		return eventlog.Frame{}, err
	}
	return eventlog.ParseFrame(index, data)
}

func (c *client) message(ctx context.Context, index uint64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	message, err := c.stream.GetMsg(ctx, c.knownNumbering().sequence(index))
	if err != nil {
		return nil, errors.Wrapf(err, "fetching frame %d", index)
	}
	return message.Data, nil
}

// lastHeld returns the last frame that the server can return, which may come before the last that it counts.
// It returns 0 if the server has lost every frame, since a purge always leaves one.
func (c *client) lastHeld(ctx context.Context, info *jetstream.StreamInfo) (uint64, error) {
	counted := info.State.LastSeq
	if counted == 0 || counted+1 == info.Config.FirstSeq && len(c.knownNumbering()) == 0 {
		return counted, nil // Nothing has been appended since the stream was created or restored.
	}
	if _, err := c.message(ctx, counted); !errors.Is(err, jetstream.ErrMsgNotFound) {
		return counted, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	message, err := c.stream.GetLastMsgForSubject(ctx, subjectOf(c.name))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		if info.State.Msgs == 0 {
			return 0, nil
		}
		return counted, nil // The last frame is there but altered, which reading reports as damage.
	}
	if err != nil {
		return 0, errors.Wrap(err, "fetching the last frame")
	}
	return min(counted, c.knownNumbering().frame(message.Sequence)), nil
}

// Frames implements eventlog.Log.
func (c *client) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	return c.frames(ctx, first, last, c.fetch)
}

type fetcher func(context.Context, uint64) (eventlog.Frame, error)

// frames reads long ranges through a consumer, and calls fetch for each frame that no consumer delivers.
func (c *client) frames(ctx context.Context, first, last uint64, fetch fetcher) iter.Seq2[eventlog.Frame, error] {
	return func(yield func(eventlog.Frame, error) bool) {
		next := c.readFull(ctx, first, last, yield)
		// A consumer skips lost frames and reports nothing, so wherever it stops the stream's leader is asked.
		for next <= last {
			f, err := fetch(ctx, next)
			if !yield(f, err) || err != nil {
				return
			}
			next++
			if next+fewFrames > last {
				continue
			}
			for f := range c.consume(ctx, next, last) {
				if !yield(f, nil) {
					return
				}
				next++
			}
		}
	}
}

// consume yields frames for as long as a consumer delivers the right ones.
func (c *client) consume(ctx context.Context, first, last uint64) iter.Seq[eventlog.Frame] {
	return func(yield func(eventlog.Frame) bool) {
		creating, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		consumer, err := c.js.CreateConsumer(creating, c.name, jetstream.ConsumerConfig{
			DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: c.knownNumbering().sequence(first),
			AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 30 * time.Second,
		})
		if err != nil {
			return
		}
		// If this fails, the server removes the idle consumer.
		defer func() { _ = c.js.DeleteConsumer(ctx, c.name, consumer.CachedInfo().Name) }()
		messages, err := consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(prefetchFrames, prefetchBytes))
		if err != nil {
			return
		}
		defer messages.Stop()
		for index := first; index <= last && ctx.Err() == nil; index++ {
			message, err := messages.Next(jetstream.NextMaxWait(consumerSilence))
			if err != nil {
				return
			}
			f, err := eventlog.ParseFrame(index, message.Data())
			if err != nil || !yield(f) {
				return
			}
		}
	}
}

// Running implements Reader.
func (c *client) Running() bool { return !c.conn.IsClosed() }

// Close ends the connection.
func (c *client) Close() error {
	c.conn.Close()
	return nil
}
