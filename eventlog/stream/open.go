package stream

import (
	"cmp"
	"context"
	"log/slog"
	"strconv"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
)

// Options says where a log is written.
type Options struct {
	// Dir is the data directory. With an external server it holds only a copy of the head, and may be empty.
	Dir string
	// Remote is used instead of the embedded server if it has a URL.
	Remote Remote
	// MaxBytes lowers the size at which the embedded server refuses frames, by default four fifths of the room on the volume.
	MaxBytes int64
	// RetentionBytes is the size within which retention keeps the log, if one is set. An external server is asked for twice as much.
	RetentionBytes int64
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// String says where the log is, without credentials.
func (o Options) String() string {
	if o.Remote.URL != "" {
		return o.Remote.String()
	}
	return o.Dir
}

// Origin describes a log that takes the place of another.
type Origin struct {
	// Start and End enclose the frames that the caller is about to append. The log
	// counts as damaged until it reaches End. Both are zero for a new chain.
	Start, End eventlog.Position
	// Break is what the next writer's Epoch says about it.
	Break string
}

// Open opens a log for writing, and creates it on a true first start. It refuses a data
// directory in use, and a log that has lost frames. While an external server is down it waits.
func Open(ctx context.Context, options Options) (*Stream, error) { return open(ctx, options, nil) }

// Replace starts a log in the place of another, and destroys no frame: a data directory's log
// moves to a subdirectory named aside-TIME, and an external stream's name must be unused.
func Replace(ctx context.Context, options Options, origin Origin) (*Stream, error) {
	return open(ctx, options, &origin)
}

func open(ctx context.Context, options Options, origin *Origin) (*Stream, error) {
	s := &Stream{options: options, logger: cmp.Or(options.Logger, slog.Default())}
	var err error
	if options.Dir != "" {
		s.lock, err = directory(options.Dir).lock()
		if err != nil {
			return nil, err
		}
	}
	switch {
	case options.Remote.URL != "":
		err = s.openRemote(ctx, origin)
	case options.Dir != "":
		err = s.openEmbedded(ctx, origin)
	default:
		err = errors.New("neither a data directory nor a NATS URL is given")
	}
	if err != nil {
		return nil, errors.CombineErrors(errors.Wrapf(err, "opening the log in %s", options), s.Close())
	}
	return s, nil
}

var errStreamGone = errors.New("the stream is gone")

// attach finds the stream, or creates it if nothing says that there was one.
func (s *Stream) attach(ctx context.Context, replicas int, existed bool, origin *Origin) (err error) {
	s.stream, err = s.lookUp(ctx)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if existed && origin == nil {
			return errors.Mark(eventlog.Damaged(0, "the stream %s held frames, and the server no longer has it", s.name), errStreamGone)
		}
		s.stream, err = s.js.CreateStream(ctx, origin.apply(s.newSettings(replicas)))
		if (origin == nil || s.creating) && errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			s.stream, err = s.lookUp(ctx) // another replica was quicker, or an earlier attempt got this far
		}
		s.creating = true
		err = errors.Wrapf(err, "creating the stream %s", s.name)
	}
	if err != nil {
		return err
	}
	return checkSettings(s.stream.CachedInfo().Config, replicas)
}

// apply makes the settings of a new stream say which log it replaces, and where it begins. A nil Origin changes nothing.
func (o *Origin) apply(config jetstream.StreamConfig) jetstream.StreamConfig {
	if o == nil {
		return config
	}
	if o.Start.Frame > 0 {
		config.FirstSeq = o.Start.Frame + 1
	}
	config.Metadata[generationKey] = config.Metadata[idKey]
	config.Metadata[breakKey] = o.Break
	config.Metadata[breakAfterKey] = strconv.FormatUint(o.End.Frame, 10)
	return config
}

// adoptHead checks the log against the recorded head, and from then on keeps that record in path.
func (s *Stream) adoptHead(ctx context.Context, path string, recorded head, origin *Origin) error {
	s.head = recorded.of(generationOf(s.stream.CachedInfo()))
	if origin != nil {
		s.head.Position = origin.End
	} else if err := eventlog.CheckHead(ctx, s); err != nil {
		return err
	}
	if path != "" && s.headFile == nil {
		file, err := openHead(path, s.head)
		if err != nil {
			return err
		}
		s.headFile = file
	}
	first := max(s.knownNumbering().inFrames(s.stream.CachedInfo()).State.FirstSeq, 1)
	err := s.record(func(h *head) {
		h.first = max(h.first, first)
		h.closed = false
	})
	if err != nil {
		return err
	}
	return s.syncHead()
}
