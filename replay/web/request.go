package web

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/replay/source"
)

const (
	requestTimeout = 30 * time.Second
	maxQuery       = 4 << 10
)

// route serves a question that reads the log.
func route[T any](s *server, answer func(*reading, context.Context, url.Values) (T, error)) http.Handler {
	return routeFromMemory(s, func(r *reading, ctx context.Context, query url.Values) (T, error) {
		return source.Ask(ctx, r.source, func() (T, error) { return answer(r, ctx, query) })
	})
}

// routeFromMemory serves a question about what has been read, as JSON. Its context ends when the client leaves.
func routeFromMemory[T any](s *server, answer func(*reading, context.Context, url.Values) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil || len(r.URL.RawQuery) > maxQuery {
			fail(w, r, badRequest(errors.Newf("the query is malformed, or longer than %d bytes", maxQuery)))
			return
		}
		log := s.reading.Load()
		if log == nil {
			fail(w, r, withStatus(http.StatusServiceUnavailable, errors.WithHint(errors.New("there is no log to read yet"), "/api/v1/status says why.")))
			return
		}
		result, err := answer(log, r.Context(), query)
		if err != nil {
			fail(w, r, err)
			return
		}
		reply(w, r, http.StatusOK, result)
	})
}

// costly bounds the number and the time of requests that fold or recompute.
func (s *server) costly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if log := s.reading.Load(); log != nil && log.natsDown() {
			fail(w, r, errNATSDown)
			return
		}
		select {
		case s.admitted <- struct{}{}:
			defer func() { <-s.admitted }()
		default:
			w.Header().Set("Retry-After", "1")
			fail(w, r, withStatus(http.StatusTooManyRequests, errors.New("too many requests are waiting")))
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		select {
		case s.running <- struct{}{}:
		case <-ctx.Done():
			fail(w, r, ctx.Err())
			return
		}
		turn := &turn{ResponseWriter: w, running: s.running}
		defer turn.end()
		next.ServeHTTP(turn, r.WithContext(ctx))
	})
}

// turn is a request's place among those that run. It ends when the reply begins, so that a slow client holds nobody up.
type turn struct {
	http.ResponseWriter
	running chan struct{}
}

func (t *turn) WriteHeader(status int) {
	t.end()
	t.ResponseWriter.WriteHeader(status)
}

func (t *turn) end() {
	if t.running != nil {
		<-t.running
		t.running = nil
	}
}

// paging is the part of a long list that a request asks for.
type paging struct{ offset, limit int }

func pagingOf(query url.Values, usual, most uint64) (paging, error) {
	offset, offsetErr := number(query, "offset", 0, 0, math.MaxInt32)
	limit, limitErr := number(query, "limit", usual, 1, most)
	return paging{offset: int(offset), limit: int(limit)}, cmp.Or(offsetErr, limitErr)
}

// cut returns the part of a list that was asked for, which is empty past the list's end.
func cut[T any](list []T, p paging) []T {
	rest := list[min(p.offset, len(list)):]
	return rest[:min(p.limit, len(rest))]
}

// number reads a whole-number parameter that may be absent.
func number(query url.Values, name string, absent, least, most uint64) (uint64, error) {
	text := query.Get(name)
	if text == "" {
		return absent, nil
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, badRequest(errors.Newf("%s is %q: want a whole number from %d to %d", name, text, least, most))
	}
	return n, nil
}
