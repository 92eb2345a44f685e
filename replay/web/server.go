package web

import (
	"context"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
)

// Options say what Serve shows, and to whom.
type Options struct {
	// Open opens the log. It is called again until it succeeds, and whenever the log has been replaced.
	Open func(context.Context) (*source.Source, error)
	// Core is what decisions are recomputed with.
	Core   scheduler.Options
	Access Access
	// Warn hears of each new reason why the log cannot be read.
	Warn func(error)
}

// costlyAtOnce is how many requests may fold or recompute at a time; costlyWaiting more may queue.
const (
	costlyAtOnce  = 2
	costlyWaiting = 32
)

type server struct {
	Options
	reading atomic.Pointer[reading] // nil while there is no log
	trouble atomic.Pointer[problem] // why the log cannot be opened, or read any further

	admitted, running chan struct{}
}

func newServer(options Options) *server {
	return &server{
		Options:  options,
		admitted: make(chan struct{}, costlyAtOnce+costlyWaiting),
		running:  make(chan struct{}, costlyAtOnce),
	}
}

// Serve serves the page until ctx ends, and closes the listener.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	defer listener.Close()
	var following sync.WaitGroup
	defer following.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	s := newServer(options)
	following.Go(func() { s.follow(ctx) })
	httpServer := &http.Server{
		Handler:           s.routes(),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout:      requestTimeout + 30*time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	context.AfterFunc(ctx, func() { httpServer.Close() })
	if err := httpServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return errors.Wrap(err, "serving the page")
	}
	return nil
}

func (s *server) routes() http.Handler {
	api := http.NewServeMux()
	api.HandleFunc("GET /api/v1/status", func(w http.ResponseWriter, r *http.Request) { reply(w, r, http.StatusOK, s.status()) })
	api.Handle("GET /api/v1/timeline", routeFromMemory(s, (*reading).timeline))
	api.Handle("GET /api/v1/moment", s.costly(route(s, (*reading).moment)))
	api.Handle("GET /api/v1/cluster", s.costly(route(s, (*reading).cluster)))
	api.Handle("GET /api/v1/node", s.costly(route(s, (*reading).node)))
	api.Handle("GET /api/v1/pods", s.costly(route(s, (*reading).search)))
	api.Handle("GET /api/v1/pod", s.costly(route(s, (*reading).pod)))
	api.Handle("GET /api/v1/gang", s.costly(route(s, (*reading).gang)))
	api.Handle("GET /api/v1/pending", s.costly(route(s, (*reading).pending)))
	api.Handle("GET /api/v1/summary", s.costly(route(s, (*reading).summary)))
	api.Handle("GET /api/v1/evictions", s.costly(route(s, (*reading).evictions)))
	api.Handle("GET /api/v1/log", s.costly(route(s, (*reading).events)))
	api.Handle("GET /api/v1/workloads", s.costly(route(s, (*reading).workloads)))
	api.Handle("GET /api/v1/workload", s.costly(route(s, (*reading).workload)))
	api.Handle("GET /api/v1/spread", s.costly(route(s, (*reading).spread)))
	api.Handle("GET /api/v1/plan", s.costly(route(s, (*reading).plan)))
	api.Handle("POST /api/v1/whatif", s.serveWhatIf())
	api.HandleFunc("GET /api/", func(w http.ResponseWriter, r *http.Request) {
		fail(w, r, withStatus(http.StatusNotFound, errors.Newf("there is no route %s", r.URL.Path)))
	})

	mux := http.NewServeMux()
	mux.Handle("GET /api/", s.Access.authorize(api))
	mux.Handle("POST /api/v1/whatif", s.Access.authorize(api))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	servePage(mux)
	return s.Access.guard(oneLeadingSlash(mux))
}

// oneLeadingSlash mends what a proxy leaves when it strips a prefix: no slash, or two. The mux would redirect
// such a request to an absolute path, which lacks the prefix.
func oneLeadingSlash(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mended := r.Clone(r.Context())
		mended.URL.Path = "/" + strings.TrimLeft(r.URL.Path, "/")
		next.ServeHTTP(w, mended)
	})
}
