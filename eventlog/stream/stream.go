package stream

import (
	"cmp"
	"log/slog"
	"net/url"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
)

// Stream is a log that is open for writing. It implements eventlog.Store.
type Stream struct {
	*client
	options  Options
	logger   *slog.Logger
	lock     *os.File
	server   *embedded // nil with an external server
	aside    string
	creating bool // opening has asked for the stream to be created

	appending sync.Mutex
	acked     eventlog.Position     // the end of the last frame that this process appended
	outage    atomic.Pointer[error] // why the frame in flight is waiting, if it is
	full      atomic.Bool           // see Full

	shared     sharedHead
	monitors   []*url.URL
	syncs      bool        // the external servers are known to sync each write
	remembered atomic.Bool // see Remember
	// generationChanged says that another replica seems to have marked a lost tail, which the next Append looks into.
	generationChanged atomic.Bool
	reconnects        uint64 // of the connection, at the last attempt to append

	reserving   sync.Mutex
	refusedRoom time.Time // when an external server last had no more room to give

	headMu   sync.Mutex
	head     head
	headFile *os.File // nil without a data directory

	stopSharing func()
	closing     sync.Once
}

// String says where the log is, without credentials.
func (s *Stream) String() string { return s.options.String() }

// ID is the same for all who have this stream open, and differs for any other.
func (s *Stream) ID() string { return idOf(s.stream.CachedInfo()) }

func idOf(info *jetstream.StreamInfo) string {
	// An administrator may have made the stream.
	return cmp.Or(info.Config.Metadata[idKey], info.Config.Name+"@"+info.Created.UTC().Format(time.RFC3339))
}

// Break returns what the first Epoch after a position must say in Epoch.Break:
// nothing, unless repair or restore left the log there.
func (s *Stream) Break(after eventlog.Position) string {
	metadata := s.stream.CachedInfo().Config.Metadata
	if metadata[breakAfterKey] != strconv.FormatUint(after.Frame, 10) {
		return ""
	}
	return metadata[breakKey]
}

// Ready returns why frames cannot be appended just now, if so. It makes no request.
func (s *Stream) Ready() error {
	if s.server != nil {
		if err := s.server.ready(); err != nil {
			return errors.Wrap(err, "waiting for the log")
		}
	}
	if err := s.outage.Load(); err != nil {
		return errors.Wrap(*err, "waiting for the log")
	}
	if !s.conn.IsConnected() {
		return errors.Newf("not connected to %s", s)
	}
	return nil
}

// Health returns what keeps the embedded server from starting again after it has failed, unless that is only a full disk.
func (s *Stream) Health() error {
	if s.server == nil {
		return nil
	}
	return s.server.health()
}

func (s *Stream) currentHead() head {
	s.headMu.Lock()
	defer s.headMu.Unlock()
	return s.head
}

// record changes the head. It costs no fsync: the page cache outlives the process, and the
// frame was synced first, so after a power loss the head may lag the log but never lead it.
func (s *Stream) record(change func(*head)) error {
	s.headMu.Lock()
	defer s.headMu.Unlock()
	change(&s.head)
	if s.headFile == nil {
		return nil
	}
	_, err := s.headFile.WriteAt(s.head.encode(), 0)
	return errors.WithStack(err)
}

func (s *Stream) syncHead() error {
	if s.headFile == nil {
		return nil
	}
	return errors.WithStack(s.headFile.Sync())
}

// Close stops the embedded server and releases the data directory.
func (s *Stream) Close() (err error) {
	s.closing.Do(func() {
		if s.stopSharing != nil {
			s.stopSharing()
		}
		if s.client != nil {
			s.conn.Close()
		}
		clean := false
		if s.server != nil {
			clean = s.server.stop()
		}
		if s.headFile != nil {
			err = errors.Join(s.record(func(h *head) { h.closed = clean }), s.syncHead(), s.headFile.Close())
		}
		if s.lock != nil {
			err = errors.CombineErrors(err, s.lock.Close())
		}
	})
	return err
}
