package web

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/explain"
)

// problem is an error as the routes give it.
type problem struct {
	Message string `json:"error"`
	Hint    string `json:"hint,omitempty"`
}

// refusal is the answer to a request that failed.
type refusal struct {
	*problem
	Candidates []string `json:"candidates,omitempty"` // for an unknown or ambiguous name: those that may have been meant
}

func problemOf(err error) *problem {
	if stream.Unavailable(err) {
		return &problem{Message: errNATSDown.Error()}
	}
	return &problem{Message: err.Error(), Hint: strings.Join(errors.GetAllHints(err), "\n")}
}

type statusError struct {
	error
	status int
}

func (e *statusError) Unwrap() error { return e.error }

func withStatus(status int, err error) error { return &statusError{error: err, status: status} }

func badRequest(err error) error { return withStatus(http.StatusBadRequest, err) }

// statusOf chooses the HTTP status. Trouble with the log itself comes first, since the request that met it was not at fault.
func statusOf(err error) int {
	var known *statusError
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusGatewayTimeout
	case stream.Unavailable(err):
		return http.StatusServiceUnavailable
	case !errors.HasType(err, &eventlog.Damage{}) && errors.As(err, &known):
		return known.status
	}
	return http.StatusInternalServerError
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	status := statusOf(err)
	if status == http.StatusGatewayTimeout {
		err = errors.WithHint(errors.Newf("no answer within %s", requestTimeout), "The commands have no such limit.")
	}
	reply(w, r, status, refusal{problem: problemOf(err), Candidates: explain.Meant(err)})
}

// reply ignores errors in writing, which mean that the client has left.
func reply[T any](w http.ResponseWriter, r *http.Request, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	var body io.Writer = w
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		defer packed.Close()
		body = packed
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(body).Encode(value)
}
