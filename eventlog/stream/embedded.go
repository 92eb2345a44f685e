package stream

import (
	"context"
	"crypto/rand"
	"io/fs"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"

	"github.com/berth-scheduler/berth/eventlog/durable"
	"github.com/berth-scheduler/berth/eventlog/stream/internal/blocks"
)

var errServerDown = errors.New("the embedded NATS server is not running")

// embedded keeps a NATS server running on a data directory, and does for its files what the server leaves undone.
type embedded struct {
	dir      directory
	maxBytes int64 // or 0
	password string
	logger   *slog.Logger

	server  atomic.Pointer[natsServer] // nil between two runs
	failure atomic.Pointer[failure]    // nil while frames can be written
	damage  atomic.Pointer[error]      // what checkOlderFiles last found

	limitMu    sync.Mutex
	limit      int64 // before maxBytes lowers it
	savedLimit int64 // what the data directory records
	measure    func() (volume, error)

	syncMu sync.Mutex
	synced *blocks.Files // those whose names are durable

	listener    *net.UnixListener
	relays      sync.WaitGroup
	stopWorkers func()
}

func newEmbedded(d directory, maxBytes int64, logger *slog.Logger) *embedded {
	return &embedded{dir: d, maxBytes: maxBytes, password: rand.Text(), logger: logger, measure: d.volume, stopWorkers: func() {}}
}

// start runs a server on the files, however the last one ended. It returns the log as it found it.
func (e *embedded) start(ctx context.Context) (*stopped, error) {
	found, err := e.prepareFiles(ctx)
	if err != nil {
		return nil, err
	}
	server, err := startServer(e.dir, e.password, e.logger)
	if err != nil {
		// The server's error does not say whether it lacked room.
		return nil, errors.Join(err, e.dir.checkRoom())
	}
	if err := e.adopt(server); err != nil {
		server.stop()
		return nil, err
	}
	return found, nil
}

func (e *embedded) prepareFiles(ctx context.Context) (*stopped, error) {
	found, err := openStopped(e.dir)
	if err != nil {
		return nil, err
	}
	if err := found.check(ctx); err != nil {
		return nil, err
	}
	// A killed process leaves changes that can be read but are not on disk yet. They must be synced
	// now, because Prepare is about to remove files that the head says were purged.
	if err := e.dir.syncNames(); err != nil {
		return nil, err
	}
	if err := durable.Sync(e.dir.head()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	torn, err := found.files.Prepare(found.bounds.First, found.head.Frame)
	if torn > 0 {
		e.logger.Info("removed an unfinished write from the end of the log", "bytes", torn, "after", found.bounds.Last)
	}
	return found, err
}

// adopt makes a server the one that takes connections.
func (e *embedded) adopt(server *natsServer) error {
	if err := e.syncFiles(); err != nil {
		return err
	}
	e.limitMu.Lock()
	defer e.limitMu.Unlock()
	if _, err := e.updateLimit(server); err != nil {
		return err
	}
	e.server.Store(server)
	return nil
}

// serve opens the socket, and from then on looks after the server and its files.
func (e *embedded) serve() error {
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	workers.Go(func() { e.keepRunning(ctx) })
	workers.Go(func() { e.keepChecking(ctx) })
	e.stopWorkers = func() {
		cancel()
		workers.Wait()
	}
	return e.openSocket()
}

// InProcessConn lets a NATS client connect to the server that runs now.
func (e *embedded) InProcessConn() (net.Conn, error) {
	server := e.server.Load()
	if server == nil {
		return nil, errServerDown
	}
	conn, err := server.InProcessConn()
	return conn, errors.WithStack(err)
}

// connect returns a connection that finds each new run of the server by itself. Between two, requests fail at once.
func (e *embedded) connect() (*nats.Conn, error) {
	conn, err := nats.Connect("", nats.InProcessServer(e), nats.UserInfo(writerUser, e.password),
		nats.CustomInboxPrefix(writerInbox), nats.Timeout(requestTimeout), nats.ErrorHandler(logErrors(e.logger)),
		nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond), nats.ReconnectBufSize(-1))
	return conn, errors.Wrap(err, "connecting to the embedded NATS server")
}

// store calls publish, which sends one frame to the server, and returns nil once a power cut would leave that frame.
func (e *embedded) store(publish func() error) error {
	if err := e.ready(); err != nil {
		return err
	}
	err := publish()
	if refusedWith(err, errAccountFull) {
		// The volume may have more room than when the limit was set.
		if _, err := e.room(); err != nil {
			return err
		}
		err = publish()
	}
	if err != nil {
		return err
	}
	if e.hasNewFile() {
		return e.syncFiles()
	}
	return nil
}

func (e *embedded) hasNewFile() bool {
	e.syncMu.Lock()
	defer e.syncMu.Unlock()
	return e.synced.Outdated()
}

// syncFiles makes the names of the server's files durable.
func (e *embedded) syncFiles() error {
	e.syncMu.Lock()
	defer e.syncMu.Unlock()
	files, err := e.dir.blocks().Open()
	if err != nil {
		return err
	}
	if err := e.dir.syncNames(); err != nil {
		return err
	}
	e.synced = files
	return nil
}

// stop reports whether the server was sound to the end.
func (e *embedded) stop() (clean bool) {
	e.stopWorkers()
	e.closeSocket()
	if server := e.server.Swap(nil); server != nil {
		clean = server.health() == nil
		server.stop()
	}
	e.relays.Wait()
	return clean
}
