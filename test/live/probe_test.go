package live

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

func TestMain(m *testing.M) { cluster.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func readDoc(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + name)
	must(t, err)
	return string(text)
}

// runBerth runs a command that ends by itself.
func runBerth(t testing.TB, args ...string) process.Result {
	t.Helper()
	program := cluster.Build(t, "./cmd/berth")
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
	defer cancel()
	result, err := process.Run(ctx, program, args...)
	must(t, err)
	return result
}

// refused starts Berth, and wants it to exit with these words.
func refused(t testing.TB, b *cluster.Berth, words ...string) {
	t.Helper()
	b.Launch()
	if code := b.WaitExit(); code != 2 {
		t.Errorf("exit status %d, want 2", code)
	}
	wantText(t, b.Output(), words...)
}

func eventsOf(t testing.TB, b *cluster.Berth) (events []eventlog.Event) {
	t.Helper()
	log, err := source.OpenLog(t.Context(), b.Log.From, stream.Remote{})
	must(t, err)
	defer log.Close()
	for e, err := range eventlog.Events(t.Context(), log.Log, eventlog.Position{}) {
		must(t, err)
		events = append(events, e)
	}
	return events
}

func bodiesOf[T eventlog.Body](events []eventlog.Event) (bodies []T) {
	for _, e := range events {
		if body, ok := e.Body.(T); ok {
			bodies = append(bodies, body)
		}
	}
	return bodies
}

// waitLogged waits until the log ends with what it shows of a pod that is bound.
func waitLogged(t testing.TB, c *cluster.Cluster, b *cluster.Berth, pod string) {
	t.Helper()
	c.WaitBound(pod)
	version := c.GetPod(pod).ResourceVersion
	c.Eventually(func() error {
		for _, o := range bodiesOf[*eventlog.Observed](eventsOf(t, b)) {
			if o.Kind == eventlog.KindPod && strconv.FormatUint(o.Version, 10) == version {
				return nil
			}
		}
		return errors.Newf("the binding of %s is not in the log", pod)
	})
}

// fetch trusts any certificate, as a kubelet's probe does, unless it is given a configuration.
func fetch(ctx context.Context, url, token string, trust *tls.Config) (int, string, error) {
	if trust == nil {
		trust = &tls.Config{InsecureSkipVerify: true} //nolint:gosec // the test's own self-signed server
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return 0, "", err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := (&http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response.StatusCode, string(body), err
}

func get(t testing.TB, url, token string, status int) string {
	t.Helper()
	got, body, err := fetch(t.Context(), url, token, nil)
	must(t, err)
	if got != status {
		t.Errorf("GET %s: status %d, want %d: %.200s", url, got, status, body)
	}
	return body
}

// metric returns a series, written as /metrics does, or -1 if there is none.
func metric(t testing.TB, b *cluster.Berth, series string) float64 {
	t.Helper()
	for line := range strings.SplitSeq(get(t, "http://"+b.Addr+"/metrics", "", http.StatusOK), "\n") {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, err := strconv.ParseFloat(text, 64)
			must(t, err)
			return value
		}
	}
	return -1
}

func waitMetric(t testing.TB, c *cluster.Cluster, b *cluster.Berth, series string, want float64) {
	t.Helper()
	c.Eventually(func() error {
		if got := metric(t, b, series); got != want {
			return errors.Newf("%s is %v, want %v", series, got, want)
		}
		return nil
	})
}
