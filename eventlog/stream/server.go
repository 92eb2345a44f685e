package stream

import (
	"fmt"
	"log/slog"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats-server/v2/server"
)

const (
	writerUser  = "writer"
	readerUser  = "reader"
	writerInbox = "_WRITER" // out of the readers' reach
)

// natsServer is one run of the NATS server inside this process. It has no TCP port.
type natsServer struct {
	*server.Server
	logger *serverLogger
}

func startServer(d directory, password string, logger *slog.Logger) (*natsServer, error) {
	inner, err := server.NewServer(&server.Options{
		ServerName: "berth",
		DontListen: true,
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   d.log(),
		SyncAlways: true,
		// The limit that counts is the account's, which setLimit can change while the server runs.
		JetStreamMaxStore:  math.MaxInt64,
		JetStreamMaxMemory: 1 << 20,
		MaxPending:         16 << 20,
		Users: []*server.User{
			{Username: writerUser, Password: password},
			{Username: readerUser, Permissions: readerPermissions()},
		},
		NoAuthUser: readerUser,
	})
	if err != nil {
		return nil, errors.Wrap(err, "configuring the embedded NATS server")
	}
	s := &natsServer{Server: inner, logger: &serverLogger{logger: logger}}
	s.SetLogger(s.logger, false, false)
	s.Start()
	err = s.logger.failure()
	if err == nil && !s.ReadyForConnections(time.Minute) {
		err = errors.New("it did not become ready")
	}
	if err != nil {
		s.stop()
		return nil, errors.Wrapf(err, "starting the embedded NATS server in %s", d.log())
	}
	return s, nil
}

func readerPermissions() *server.Permissions {
	return &server.Permissions{
		Publish: &server.SubjectPermission{Allow: []string{
			"$JS.API.STREAM.INFO." + DefaultName,
			"$JS.API.STREAM.MSG.GET." + DefaultName,
			"$JS.API.CONSUMER.CREATE." + DefaultName + ".>",
			"$JS.API.CONSUMER.MSG.NEXT." + DefaultName + ".>",
			"$JS.API.CONSUMER.DELETE." + DefaultName + ".>",
			livenessSubject(DefaultName),
		}},
		Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>"}},
	}
}

// setLimit sets the size at which the server refuses frames.
func (s *natsServer) setLimit(bytes int64) error {
	const none = -1
	limits := server.JetStreamAccountLimits{
		MaxStore:  bytes,
		MaxMemory: none, MaxStreams: none, MaxConsumers: none, MaxAckPending: none, MemoryMaxStreamBytes: none, StoreMaxStreamBytes: none,
	}
	err := s.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": limits})
	return errors.Wrap(err, "limiting the size of the log")
}

// health returns an error once a write has failed, after which this run of the server takes no more frames.
func (s *natsServer) health() error {
	if err := s.logger.failure(); err != nil {
		return err
	}
	if status := s.Healthz(nil); status.Error != "" {
		return errors.Newf("the embedded NATS server has failed: %s", status.Error)
	}
	return nil
}

func (s *natsServer) stop() {
	s.Shutdown()
	s.WaitForShutdown()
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
