package serve

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 90 * time.Second
	// writeTimeout frees a scrape whose reader has stalled. A profile extends it by its own length.
	writeTimeout = 2 * time.Minute
)

// Server is one listener.
type Server struct {
	http    *http.Server
	url     string
	serving sync.WaitGroup
}

// Loopback reports whether only this machine can reach an address.
func Loopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// Listen serves the routes until Close. With secure it serves TLS, and all but the health routes need a token.
func Listen(ctx context.Context, address string, secure *tls.Config, routes *Routes, logger *slog.Logger) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, errors.WithHint(errors.Wrap(err, "serving health and metrics"), "choose another address with --listen or --secure-port")
	}
	s := &Server{url: "http://" + listener.Addr().String(), http: &http.Server{
		Handler: routes.handler(secure != nil), ReadHeaderTimeout: headerTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug), // a TCP probe fails every handshake
	}}
	if secure != nil {
		s.url = "https://" + listener.Addr().String()
		listener = tls.NewListener(listener, secure)
	}
	s.serving.Go(func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("the listener has stopped", "url", s.url, "err", err.Error())
		}
	})
	return s, nil
}

// URL says where the server listens.
func (s *Server) URL() string { return s.url }

// Close ends every request.
func (s *Server) Close() {
	_ = s.http.Close() // its only error is that of closing the listener
	s.serving.Wait()
}
