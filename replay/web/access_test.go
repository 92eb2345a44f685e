package web

import (
	"context"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

const secret = "0123456789abcdef"

func TestWhoMayAsk(t *testing.T) {
	const bearer = "Authorization: Bearer " + secret
	for _, c := range []struct {
		token, method, url, header string
		want                       int
	}{
		{"", "GET", "http://localhost/api/v1/status", "", 401},
		{"", "GET", "http://localhost/api/v1/status", "Authorization: Bearer ", 401},
		{secret, "GET", "http://localhost:8080/api/v1/status", "", 401},
		{secret, "GET", "http://localhost:8080/api/v1/status", bearer, 200},
		{secret, "GET", "http://[::1]:9/api/v1/status", bearer, 200},
		{secret, "GET", "http://Berth.Example./", "", 200},
		{secret, "GET", "http://localhost.other.example/", "", 421},
		{secret, "GET", "http://localhost/api/v1/status", "Sec-Fetch-Site: cross-site", 403},
		{secret, "GET", "http://localhost/pod?name=p", "Sec-Fetch-Site: cross-site", 200},
		{secret, "POST", "http://localhost/api/v1/status", bearer, 405},
		{secret, "GET", "http://localhost/api/v1/cluster", bearer, 503},
		{secret, "GET", "http://localhost/api/v2/status", bearer, 404},
		{secret, "GET", "http://localhost/page/views", "", 404},
		{secret, "GET", "http://192.0.2.1/", "", 200},
		{secret, "GET", "http://192.0.2.1/api/v1/status", "", 401},
		{secret, "GET", "http://localhost/api/v1/cluster", "Authorization: Bearer " + secret[1:], 401},
		{secret, "GET", "http://192.0.2.1/api/v1/status", bearer, 200},
		{secret, "GET", "http://other.example/api/v1/status", bearer, 421},
	} {
		request, response := httptest.NewRequest(c.method, c.url, nil), httptest.NewRecorder()
		if name, value, found := strings.Cut(c.header, ": "); found {
			request.Header.Set(name, value)
		}
		newServer(Options{Access: Access{Token: c.token, Hosts: []string{"berth.example"}}}).routes().ServeHTTP(response, request)
		if response.Code != c.want || response.Header().Get("Content-Security-Policy") != policy {
			t.Errorf("%+v: got %d with %v", c, response.Code, response.Header())
		}
	}
}

func TestThePageMakesNoMarkupAndNamesNoOtherHost(t *testing.T) {
	banned := regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|document\.write|\beval\(|https?://[^w]`)
	check(t, fs.WalkDir(page, "page", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := page.ReadFile(path)
		if found := banned.Find(data); found != nil {
			t.Errorf("%s has %s", path, found)
		}
		return err
	}))
}

func TestCostlyRequestsAreBoundedAndCanBeGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(Options{})
		endless := s.costly(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
			fail(w, r, r.Context().Err())
		}))
		ask := func(ctx context.Context) int {
			response := httptest.NewRecorder()
			endless.ServeHTTP(response, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
			return response.Code
		}
		ctx, leave := context.WithCancel(t.Context())
		var clients sync.WaitGroup
		for range costlyAtOnce + costlyWaiting {
			clients.Go(func() { ask(ctx) })
		}
		synctest.Wait()
		if code := ask(ctx); code != http.StatusTooManyRequests || len(s.running) != costlyAtOnce {
			t.Errorf("one too many got %d, with %d running", code, len(s.running))
		}
		leave()
		synctest.Wait()
		if len(s.admitted)+len(s.running) != 0 {
			t.Error("requests outlive their clients")
		}
		clients.Wait()
		if code := ask(t.Context()); code != http.StatusGatewayTimeout {
			t.Errorf("an endless request got %d", code)
		}
	})
}
