package sealer

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// status is what the metrics show.
type status struct {
	number   uint64
	time     time.Time
	unsealed uint64
	refused  bool
	failures uint64
}

var (
	numberDesc   = prometheus.NewDesc("berth_seal_number", "The number of the last seal; 0 before the first.", nil, nil)
	timeDesc     = prometheus.NewDesc("berth_seal_timestamp_seconds", "When the last seal was made; 0 until the sealer knows of one.", nil, nil)
	unsealedDesc = prometheus.NewDesc("berth_seal_unsealed_events", "Events that the log is known to hold after the last seal.", nil, nil)
	refusedDesc  = prometheus.NewDesc("berth_seal_refused", "1 while the sealer refuses a log that does not extend its last seal, otherwise 0.", nil, nil)
	failuresDesc = prometheus.NewDesc("berth_seal_failures_total", "Attempts to reach the archive or to store a seal that failed.", nil, nil)
)

func (s *Sealer) publish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.number = s.last.Number
	s.status.time = s.last.Time
	s.status.refused = s.next.Refusal != nil
	sealed := s.next.Start.Seq
	if s.next.Chain == s.last.Chain {
		sealed = s.last.End.Seq
	}
	s.status.unsealed = max(s.next.End.Seq, s.polled.Head.Seq) - sealed
}

// Describe implements prometheus.Collector.
func (s *Sealer) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(s, out) }

// Collect implements prometheus.Collector.
func (s *Sealer) Collect(out chan<- prometheus.Metric) {
	s.mu.Lock()
	now := s.status
	s.mu.Unlock()
	refused := 0.0
	if now.refused {
		refused = 1
	}
	out <- prometheus.MustNewConstMetric(numberDesc, prometheus.GaugeValue, float64(now.number))
	out <- prometheus.MustNewConstMetric(timeDesc, prometheus.GaugeValue, float64(max(now.time.Unix(), 0)))
	out <- prometheus.MustNewConstMetric(unsealedDesc, prometheus.GaugeValue, float64(now.unsealed))
	out <- prometheus.MustNewConstMetric(refusedDesc, prometheus.GaugeValue, refused)
	out <- prometheus.MustNewConstMetric(failuresDesc, prometheus.CounterValue, float64(now.failures))
}
