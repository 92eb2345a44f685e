package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
)

func TestRoutes(t *testing.T) {
	log := newGrowing(t, 1)
	log.grow(t, 30)
	log.grow(t, 4)
	log.scratch.Delete(eventlog.KindPod, eventlog.Key{Namespace: "default", Name: "p1"})
	log.grow(t, 0)
	s := following(t, func() (eventlog.Log, error) { return log, nil })
	waitFor(t, s, func(got status) bool { return got.Read == log.last() })
	for _, c := range []struct {
		path   string
		status int
		holds  string
	}{
		{"timeline?buckets=1", 200, `"bound":33,"unschedulable":2,"preemptions":0,"pending":30}`},
		{"timeline?buckets=2&axis=time&to=33", 200, `"bound":0,"unschedulable":0,"preemptions":0,"pending":30}`},
		{"timeline?from=3&to=3", 200, `"axis":"events"`},
		{"timeline?from=999999", 200, `"pending":1}`},
		{"timeline?buckets=2001", 400, "from 1 to 2000"},
		{"timeline?axis=x", 400, "want time or events"},
		{"moment?at=2000-01-01T00:00:00.5Z", 200, `{"sequence":3,"time":"2000-01-01T00:00:00Z","asOf":"2000-01-01T00:00:00.5Z"}`},
		{"moment?at=999999", 400, "outside the log"},
		{"moment?at=%zz", 400, "malformed"},
		{"cluster", 200, `"requested":[32000,0,32],"allocatable":[32000,0,110]`},
		{"cluster?at=1", 200, `"synced":false`},
		{"node?name=n0&limit=2", 200, `"text":"deleted"}],"earlier":true`},
		{"node?name=n0&at=1", 200, `"node":null`},
		{"node?name=n1", 404, "no node"},
		{"node", 400, "name is missing"},
		{"pods?q=p1&limit=1", 200, `"total":11,"pods":[{"namespace":"default","name":"p1","uid":"uid-p1","status":"deleted","node":"n0"}]`},
		{"pods?q=uid-p34&at=5", 200, `"status":"future"`},
		{"pods?q=DEFAULT+34", 200, `"total":1,`},
		{"pending", 200, `"total":1,"groups":[{"reason":"Insufficient cpu","count":1`},
		{"pending?at=33", 200, `"reason":"no attempt on record","count":30`},
		{"pod?name=p34", 200, `"funnel":[{"plugin":"NodeResourcesFit","rejected":1,"left":0,"reasons":{"Insufficient cpu":1}}]`},
		{"pod?name=p2&node=m0", 200, `"whyNot":"there was no node`},
		{"pod?uid=uid-p2&decision=999&at=10", 200, `"fate":"untried"`},
		{"pod?name=p34&at=10", 404, "did not exist yet"},
		{"pod", 400, "missing"},
	} {
		response := httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodGet, "http://localhost/api/v1/"+c.path, nil)
		request.Header.Set("Authorization", "Bearer "+secret)
		s.routes().ServeHTTP(response, request)
		if response.Code != c.status || !strings.Contains(response.Body.String(), c.holds) {
			t.Errorf("%s: want %d with %s, got %d %s", c.path, c.status, c.holds, response.Code, response.Body)
		}
	}
}
