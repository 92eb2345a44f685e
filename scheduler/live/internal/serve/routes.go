package serve

import (
	"fmt"
	"net/http"
	"net/http/pprof"
	"strings"
)

// Check is one part of a health route.
type Check struct {
	Name string
	Run  func() error
}

// Routes is what a Server serves.
type Routes struct {
	Live, Ready        []Check
	Metrics, Resources http.Handler
	Profiling          bool
	Reviewer           *Reviewer
	// Aborted hears of each request that ended before its answer did.
	Aborted func(route string)
}

func (r *Routes) handler(secure bool) http.Handler {
	mux := http.NewServeMux()
	open := func(route string, h http.Handler) { mux.Handle("GET "+route, r.counted(route, h)) }
	guarded := func(route string, h http.Handler) {
		if secure {
			h = r.Reviewer.guard(h)
		}
		open(route, h)
	}
	open("/healthz", health(r.Live, secure))
	open("/livez", health(r.Live, secure))
	open("/readyz", health(r.Ready, secure))
	guarded("/metrics", r.Metrics)
	guarded("/metrics/resources", r.Resources)
	if r.Profiling {
		// Not cmdline, which may hold the password of NATS.
		guarded("/debug/pprof/", http.HandlerFunc(pprof.Index))
		guarded("/debug/pprof/profile", http.HandlerFunc(pprof.Profile))
		guarded("/debug/pprof/trace", http.HandlerFunc(pprof.Trace))
	}
	return mux
}

func (r *Routes) counted(route string, h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		finished := false
		defer func() {
			if !finished || request.Context().Err() != nil {
				r.Aborted(route)
			}
		}()
		w.Header().Set("X-Content-Type-Options", "nosniff")
		h.ServeHTTP(w, request)
		finished = true
	})
}

// health answers anyone, so a listener that others can reach names a failed check but not its cause.
func health(checks []Check, withhold bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var failures []string
		for _, check := range checks {
			err := check.Run()
			switch {
			case err != nil && withhold:
				failures = append(failures, check.Name+": failed; the scheduler's output says why")
			case err != nil:
				failures = append(failures, check.Name+": "+err.Error())
			}
		}
		if len(failures) > 0 {
			http.Error(w, strings.Join(failures, "\n"), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprint(w, "ok")
	})
}
