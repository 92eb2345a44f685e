package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// deviceMetrics have kube-scheduler's names, labels and buckets.
type deviceMetrics struct {
	claims, waits *prometheus.CounterVec
	waitSeconds   *prometheus.HistogramVec
}

func newDeviceMetrics(f factory, c *config.Config) deviceMetrics {
	m := deviceMetrics{
		claims: f.counters("dynamic_resource_allocation_resourceclaim_creates_total", "Requests to create a ResourceClaim for a pod's extended resources.",
			"status", "admin_access", "owner_api_group", "owner_api_kind"),
		waits: f.counters("scheduler_dra_bindingconditions_allocations_total", "Waits for devices' binding conditions, by how they ended.",
			"profile", "driver", "status"),
		waitSeconds: f.histograms("scheduler_dra_bindingconditions_wait_duration_seconds", "Time that a binding waited for its devices' binding conditions.",
			0.1, 14, "profile", "driver", "status"),
	}
	// No driver is known yet, and these series let the metrics be served all the same.
	m.waits.WithLabelValues(c.Profiles[0].Name, "", binder.DevicesReady)
	m.waitSeconds.WithLabelValues(c.Profiles[0].Name, "", binder.DevicesReady)
	m.claimsWith(true)
	m.claimsWith(false)
	return m
}

func (m deviceMetrics) claimsWith(ok bool) prometheus.Counter {
	status := "failure"
	if ok {
		status = "success"
	}
	return m.claims.WithLabelValues(status, "false", "", "Pod")
}

// ClaimCreated is for binder.Options.
func (m *Metrics) ClaimCreated(ok bool) { m.devices.claimsWith(ok).Inc() }

// DevicesAwaited is for binder.Options.
func (m *Metrics) DevicesAwaited(profile, driver, result string, waited time.Duration) {
	m.devices.waits.WithLabelValues(profile, driver, result).Inc()
	m.devices.waitSeconds.WithLabelValues(profile, driver, result).Observe(waited.Seconds())
}
