package web

import (
	"context"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
)

func askWhatIf(ctx context.Context, handler http.Handler, body, header string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "http://localhost/api/v1/whatif", strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+secret)
	if name, value, found := strings.Cut(header, ": "); found {
		request.Header.Set(name, value)
	}
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}

func TestWhatAWhatIfRefuses(t *testing.T) {
	log := newGrowing(t, 2)
	log.grow(t, 40)
	s := following(t, func() (eventlog.Log, error) { return log, nil })
	waitFor(t, s, func(got status) bool { return got.Read == log.last() })
	const lose = `{"lose":["n0"]}`
	for _, c := range []struct {
		body, header string
		status       int
		holds        string
	}{
		{body: lose, header: "Sec-Fetch-Site: same-origin", status: 200, holds: "8 left pending (recorded: 0)"},
		{body: lose, header: "Sec-Fetch-Site: cross-site", status: 403, holds: "another site"},
		{body: lose, header: "Authorization: ", status: 401, holds: "token"},
		{body: `{}`, status: 400, holds: "name some nodes"},
		{body: `{"add":["nodes.yaml"]}`, status: 400, holds: "unknown field"},
		{body: `{"config":"kind: Policy"}`, status: 400, holds: "must be KubeSchedulerConfiguration"},
		{body: `{"config":"` + strings.Repeat("#", maxQuestionBytes) + `"}`, status: 400, holds: "at most"},
	} {
		response := askWhatIf(t.Context(), s.routes(), c.body, c.header)
		if response.Code != c.status || !strings.Contains(response.Body.String(), c.holds) {
			t.Errorf("%.40s with %q: got %d %.300s", c.body, c.header, response.Code, response.Body)
		}
	}
	if _, err := s.reading.Load().whatIfOptions(&stretch{first: 1, last: maxStretchEvents + 1}, question{}); err == nil {
		t.Error("a stretch of any length is replayed")
	}
}

// stalling is a log of which the next read, once stall is set, lasts until its reader gives up.
type stalling struct {
	eventlog.Log
	stall   atomic.Bool
	stalled chan struct{}
}

func (s *stalling) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	if s.stall.CompareAndSwap(true, false) {
		close(s.stalled)
		<-ctx.Done()
	}
	return s.Log.Frames(ctx, first, last)
}

func TestAWhatIfThatIsGivenUpMakesWayForTheNext(t *testing.T) {
	grown := newGrowing(t, 2)
	grown.grow(t, 4)
	log := &stalling{Log: grown, stalled: make(chan struct{})}
	s := following(t, func() (eventlog.Log, error) { return log, nil })
	waitFor(t, s, func(got status) bool { return got.Read == grown.last() })
	handler := s.routes()

	log.stall.Store(true)
	ctx, leave := context.WithCancel(t.Context())
	first := make(chan int)
	go func() { first <- askWhatIf(ctx, handler, `{"lose":["n0"]}`, "").Code }()
	<-log.stalled
	leave()
	if code := <-first; code == http.StatusOK {
		t.Error("a what-if ran to its end for a client that had left")
	}
	if response := askWhatIf(t.Context(), handler, `{"lose":["n1"]}`, ""); response.Code != http.StatusOK {
		t.Errorf("the next got %d %s", response.Code, response.Body)
	}
}
