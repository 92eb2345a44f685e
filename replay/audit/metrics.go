package audit

import "github.com/prometheus/client_golang/prometheus"

// Metrics are what Follow has found, for alerts. They name rules, and no pod.
type Metrics struct {
	registry           *prometheus.Registry
	violating, unknown *prometheus.GaugeVec
	violations         *prometheus.CounterVec
	gaps               prometheus.Counter
	inGap, sequence    prometheus.Gauge
}

// NewMetrics returns metrics that are zero for each of the rules.
func NewMetrics(rules []*Rule) *Metrics {
	byRule := []string{"rule"}
	m := &Metrics{
		registry:   prometheus.NewRegistry(),
		violating:  prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "berth_audit_violations", Help: "Pods that violate the rule now."}, byRule),
		unknown:    prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "berth_audit_unknown", Help: "Pods for which the rule cannot be evaluated now."}, byRule),
		violations: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "berth_audit_violations_total", Help: "Violations of the rule that have begun."}, byRule),
		gaps:       prometheus.NewCounter(prometheus.CounterOpts{Name: "berth_audit_gaps_total", Help: "Gaps in the record that have ended."}),
		inGap:      prometheus.NewGauge(prometheus.GaugeOpts{Name: "berth_audit_in_gap", Help: "1 while the log shows that its scheduler has stopped, has not caught up, or holds changes back."}),
		sequence:   prometheus.NewGauge(prometheus.GaugeOpts{Name: "berth_audit_sequence", Help: "The last event that was read."}),
	}
	m.registry.MustRegister(m.violating, m.unknown, m.violations, m.gaps, m.inGap, m.sequence)
	for _, rule := range rules {
		m.violating.WithLabelValues(rule.Name)
		m.unknown.WithLabelValues(rule.Name)
		m.violations.WithLabelValues(rule.Name)
	}
	return m
}

// Collector gives all the metrics to a server.
func (m *Metrics) Collector() prometheus.Collector { return m.registry }

func (m *Metrics) count(u Update) {
	if u.Gap != nil {
		m.gaps.Inc()
	}
	if u.Finding == nil {
		return
	}
	ongoing := m.unknown
	if u.Result == Violated {
		ongoing = m.violating
	}
	if u.Type == UpdateEnded {
		ongoing.WithLabelValues(u.Rule).Dec()
		return
	}
	ongoing.WithLabelValues(u.Rule).Inc()
	if u.Result == Violated {
		m.violations.WithLabelValues(u.Rule).Inc()
	}
}

func (m *Metrics) setProgress(seq uint64, inGap bool) {
	m.sequence.Set(float64(seq))
	if inGap {
		m.inGap.Set(1)
	} else {
		m.inGap.Set(0)
	}
}
