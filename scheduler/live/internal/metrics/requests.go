package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type requestMetrics struct {
	results   *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

func newRequestMetrics(f factory) requestMetrics {
	return requestMetrics{
		results: f.counters("rest_client_requests_total", "Requests to the API server, by status code.", "code", "method", "host"),
		durations: f.NewHistogramVec(prometheus.HistogramOpts{
			Name: "rest_client_request_duration_seconds", Help: "Time until the API server starts to answer.",
			Buckets: []float64{0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60},
		}, []string{"verb", "host"}),
	}
}

// Transport counts the requests that go through next.
func (m *Metrics) Transport(next http.RoundTripper) http.RoundTripper {
	return &countingTransport{requestMetrics: m.requests, next: next}
}

type countingTransport struct {
	requestMetrics
	next http.RoundTripper
}

func (t *countingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	start := time.Now()
	code := "<error>"
	response, err := t.next.RoundTrip(request)
	if err == nil {
		code = strconv.Itoa(response.StatusCode)
	}
	t.results.WithLabelValues(code, request.Method, request.URL.Host).Inc()
	t.durations.WithLabelValues(request.Method, request.URL.Host).Observe(time.Since(start).Seconds())
	return response, err
}

// WrappedRoundTripper lets client-go reach the connections.
func (t *countingTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
