package metrics

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// Metrics are one replica's.
type Metrics struct {
	AppendSeconds                        prometheus.Observer
	AppendedBytes, Fenced, BinderRetries prometheus.Counter
	DroppedEvents                        prometheus.Counter
	Overfills                            prometheus.Counter
	TakeoverSeconds                      prometheus.Gauge
	AdmissionRefusals                    *prometheus.CounterVec
	Aborted                              *prometheus.CounterVec

	registry *prometheus.Registry
	attempts attemptMetrics
	requests requestMetrics
	devices  deviceMetrics
}

// New returns the metrics of a replica. read is called on each scrape.
func New(c *config.Config, read func() Reading) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		&gauges{lease: c.LeaderElection.ResourceName, read: read})
	f := factory{promauto.With(registry)}
	f.NewGauge(prometheus.GaugeOpts{
		Name: "berth_build_info", Help: "Always 1, labelled with the version and the rules revision.",
		ConstLabels: prometheus.Labels{"version": scheduler.Version(), "rules": strconv.Itoa(scheduler.Rules)},
	}).Set(1)
	refusals := f.counters("berth_admission_refusals_total",
		"Writes that an admission webhook or policy refused, or that failed because a webhook could not be called.", "webhook")
	refusals.WithLabelValues("") // so that the metric is served before the first refusal
	return &Metrics{
		registry: registry, attempts: newAttemptMetrics(f, c), requests: newRequestMetrics(f), devices: newDeviceMetrics(f, c),

		AppendSeconds:     f.histogram("berth_log_append_duration_seconds", "Time from sending a frame to its acknowledgement.", 0.00025, 17),
		AppendedBytes:     f.counter("berth_log_appended_bytes_total", "Bytes of the frames that this replica appended."),
		Fenced:            f.counter("berth_fenced_total", "Terms that ended because another writer had appended to the log."),
		BinderRetries:     f.counter("berth_binder_retries_total", "Requests that got no definite answer and were sent again."),
		DroppedEvents:     f.counter("berth_dropped_events_total", "Kubernetes Events that were dropped because too many waited."),
		Overfills:         f.counter("berth_overfilling_bindings_total", "Bindings after which the pods of two schedulers asked for more than their node has."),
		Aborted:           f.counters("berth_http_requests_aborted_total", "Requests to this listener that ended before their answer did.", "route"),
		AdmissionRefusals: refusals,
		TakeoverSeconds: f.NewGauge(prometheus.GaugeOpts{
			Name: "berth_takeover_duration_seconds", Help: "Time from the start of this replica's last term until its Synced was in the log.",
		}),
	}
}

// Handler serves /metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

type factory struct{ promauto.Factory }

func (f factory) counter(name, help string) prometheus.Counter {
	return f.counters(name, help).WithLabelValues()
}

func (f factory) counters(name, help string, labels ...string) *prometheus.CounterVec {
	return f.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func (f factory) histogram(name, help string, first float64, buckets int) prometheus.Observer {
	return f.histograms(name, help, first, buckets).WithLabelValues()
}

// histograms have buckets that double.
func (f factory) histograms(name, help string, first float64, buckets int, labels ...string) *prometheus.HistogramVec {
	return f.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(first, 2, buckets)}, labels)
}
