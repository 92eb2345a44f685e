package stream

import (
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	writerUser  = "writer"
	readerUser  = "reader"
	writerInbox = "_WRITER" // out of the readers' reach
)

// embedded is the NATS server inside this process. It has no TCP port.
type embedded struct {
	server   *server.Server
	logger   *serverLogger
	password string
	dir      directory
	listener *net.UnixListener
	relays   sync.WaitGroup
}

func startServer(d directory, maxBytes int64, logger *slog.Logger) (*embedded, error) {
	e := &embedded{dir: d, password: rand.Text(), logger: &serverLogger{logger: logger}}
	var err error
	e.server, err = server.NewServer(&server.Options{
		ServerName:         "berth",
		DontListen:         true,
		NoSigs:             true,
		JetStream:          true,
		StoreDir:           d.log(),
		SyncAlways:         true,
		JetStreamMaxStore:  maxBytes,
		JetStreamMaxMemory: 1 << 20,
		MaxPending:         16 << 20,
		Users: []*server.User{
			{Username: writerUser, Password: e.password},
			{Username: readerUser, Permissions: readerPermissions()},
		},
		NoAuthUser: readerUser,
	})
	if err != nil {
		return nil, errors.Wrap(err, "configuring the embedded NATS server")
	}
	e.server.SetLogger(e.logger, false, false)
	e.server.Start()
	err = e.logger.failure()
	if err == nil && !e.server.ReadyForConnections(time.Minute) {
		err = errors.New("it did not become ready")
	}
	if err != nil {
		e.stop()
		return nil, errors.Wrapf(err, "starting the embedded NATS server in %s", d.log())
	}
	return e, nil
}

func readerPermissions() *server.Permissions {
	return &server.Permissions{
		Publish: &server.SubjectPermission{Allow: []string{
			"$JS.API.STREAM.INFO." + DefaultName,
			"$JS.API.STREAM.MSG.GET." + DefaultName,
			"$JS.API.CONSUMER.CREATE." + DefaultName + ".>",
			"$JS.API.CONSUMER.MSG.NEXT." + DefaultName + ".>",
			"$JS.API.CONSUMER.DELETE." + DefaultName + ".>",
		}},
		Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>"}},
	}
}

func (e *embedded) connect() (*nats.Conn, error) {
	conn, err := nats.Connect("", nats.InProcessServer(e.server), nats.UserInfo(writerUser, e.password),
		nats.CustomInboxPrefix(writerInbox), nats.Timeout(requestTimeout), nats.MaxReconnects(-1), nats.ErrorHandler(logErrors(e.logger.logger)))
	return conn, errors.Wrap(err, "connecting to the embedded NATS server")
}

// serveReaders opens the socket. Its directory is private, so only this user can connect.
func (e *embedded) serveReaders() error {
	_ = os.Remove(e.dir.socket()) // left by a crash
	err := e.dir.withSocketPath(func(path string) (err error) {
		e.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		return errors.WithStack(err)
	})
	if err != nil {
		return errors.Wrapf(err, "opening %s", e.dir.socket())
	}
	e.listener.SetUnlinkOnClose(false)
	e.relays.Go(func() {
		for {
			conn, err := e.listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				e.logger.Warnf("accepting a reader: %v", err)
				time.Sleep(retryPause)
				continue
			}
			e.relay(conn)
		}
	})
	return errors.WithStack(os.Chmod(e.dir.socket(), 0o600))
}

func (e *embedded) relay(reader net.Conn) {
	inner, err := e.server.InProcessConn()
	if err != nil {
		_ = reader.Close()
		return
	}
	for _, ends := range [][2]net.Conn{{reader, inner}, {inner, reader}} {
		e.relays.Go(func() {
			_, _ = io.Copy(ends[0], ends[1])
			// A reader that has stopped reading must not hold up the other direction.
			_, _ = reader.Close(), inner.Close()
		})
	}
}

func (e *embedded) health() error {
	if err := e.logger.failure(); err != nil {
		return err
	}
	if status := e.server.Healthz(nil); status.Error != "" {
		return errors.Newf("the embedded NATS server is unhealthy: %s", status.Error)
	}
	return nil
}

func (e *embedded) stop() {
	if e.listener != nil {
		_ = e.listener.Close()
		_ = os.Remove(e.dir.socket())
	}
	e.server.Shutdown()
	e.server.WaitForShutdown()
	e.relays.Wait()
}

// serverLogger sends the server's warnings to slog, and keeps a fatal error from ending the process.
type serverLogger struct {
	logger *slog.Logger
	mu     sync.Mutex
	fatal  error
}

func (l *serverLogger) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fatal
}

func (l *serverLogger) Fatalf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fatal = errors.Newf(format, args...)
}

func (l *serverLogger) Errorf(format string, args ...any) {
	l.logger.Error("embedded NATS server", "message", fmt.Sprintf(format, args...))
}

func (l *serverLogger) Warnf(format string, args ...any) {
	// The writer's password is random and never leaves the process.
	if strings.HasPrefix(format, "Plaintext passwords") {
		return
	}
	l.logger.Warn("embedded NATS server", "message", fmt.Sprintf(format, args...))
}

func (*serverLogger) Noticef(string, ...any) {}
func (*serverLogger) Debugf(string, ...any)  {}
func (*serverLogger) Tracef(string, ...any)  {}
