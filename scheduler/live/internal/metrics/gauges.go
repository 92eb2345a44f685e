package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler/internal/queue"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
	"github.com/berth-scheduler/berth/scheduler/live/writer"
)

// Reading is a replica at the moment of a scrape. From Leading on, all is zero on a standby.
type Reading struct {
	Storage store.Status
	Ready   bool
	// Shadow says that the replica records another scheduler, perhaps while it waits for the lease.
	Shadow bool
	// Damaged says that a part of the log's history cannot be read.
	Damaged bool
	// Kubernetes is the release whose rules apply, and Server is the API server's. Each is zero until it is known.
	Kubernetes, Server kubeversion.Choice

	Leading     bool
	Seq         uint64
	Pending     queue.Counts
	Nodes, Pods int
	Open        int
	OldestOpen  time.Duration
	HeldBack    map[string]int // pods, of each namespace that has reached its limit
	SetAside    []eventlog.Key
	Pauses      []*projector.Pause

	DevicesHeldTwice int

	// PendingMembers are those of the Pending pods that belong to the PendingGroups.
	PendingGroups, PendingMembers queue.Counts
	BelowMinimum                  []writer.BelowMinimum
}

var (
	leading    = prometheus.NewDesc("leader_election_master_status", "1 on the leader, 0 on a replica that waits for the lease.", []string{"name"}, nil)
	shadow     = prometheus.NewDesc("berth_shadow_recording", "1 on the replica that records another scheduler, otherwise 0.", nil, nil)
	ready      = prometheus.NewDesc("berth_ready", "1 while /readyz passes, otherwise 0.", nil, nil)
	pending    = prometheus.NewDesc("scheduler_pending_pods", "Pending pods, by the part of the queue that they are in.", []string{"queue"}, nil)
	entities   = prometheus.NewDesc("scheduler_queued_entities", "Queued entities, by the part of the queue that they are in.", []string{"queue", "type"}, nil)
	cacheSize  = prometheus.NewDesc("scheduler_cache_size", "Nodes and pods in the leader's state.", []string{"type"}, nil)
	sequence   = prometheus.NewDesc("berth_log_sequence", "The number of the leader's last event.", nil, nil)
	logSize    = prometheus.NewDesc("berth_log_size_bytes", "Size of the log's frames and snapshots.", nil, nil)
	logLimit   = prometheus.NewDesc("berth_log_limit_bytes", "Size at which the log refuses frames; 0 if that is not known.", nil, nil)
	logOldest  = prometheus.NewDesc("berth_log_oldest_timestamp_seconds", "The oldest moment that can be asked about.", nil, nil)
	logDamaged = prometheus.NewDesc("berth_log_damaged", "1 while a part of the embedded log's history is known to be unreadable, otherwise 0.", nil, nil)
	lag        = prometheus.NewDesc("berth_projection_lag_events", "Acknowledged events that are not in the state cache yet.", nil, nil)
	failures   = prometheus.NewDesc("berth_storage_failures_total", "Cache commits, snapshots and retention passes that failed.", nil, nil)
	open       = prometheus.NewDesc("berth_open_decisions", "Decisions that have no outcome yet, or still reserve something.", nil, nil)
	paused     = prometheus.NewDesc("berth_namespace_paused", "1 for each namespace whose pods are tried one at a time, because writes for them keep failing.", []string{"target_namespace", "webhook"}, nil)
	limited    = prometheus.NewDesc("berth_limited_namespaces", "Namespaces that have written all that they may to the log.", nil, nil)
	heldBack   = prometheus.NewDesc("berth_held_back_pods", "Pods and other objects that wait for their namespace's limit on the log.", []string{"target_namespace"}, nil)
	oldestOpen = prometheus.NewDesc("berth_oldest_open_decision_age_seconds", "Age of the oldest open decision.", nil, nil)

	earlyRemovals = prometheus.NewDesc("berth_retention_early_removals_total", "Stretches of history that were removed before their age, for lack of room.", nil, nil)
	// The label "namespace" is left for the scrape, which puts Berth's own there.
	heaviestWriter = prometheus.NewDesc("berth_log_heaviest_writer_ratio", "The largest share of the newest history when some was last removed early, and who wrote it.",
		[]string{"writer_namespace", "kind", "manager"}, nil)
)

// mostPodsSetAside bounds the series of podSetAside, since a whole workload can be set aside at once.
const mostPodsSetAside = 100

var podSetAside = prometheus.NewDesc("berth_pod_set_aside", "1 for each pod that is not tried, because an attempt for it ran too long or panicked.",
	[]string{"namespace", "pod"}, nil)

// mostGangs bounds the series of belowMinimum.
const mostGangs = 100

var belowMinimum = prometheus.NewDesc("berth_gang_below_minimum", "Pods that a partly bound gang lacks, once it has lacked some for ten seconds.",
	[]string{"target_namespace", "podgroup", "api_group"}, nil)

var devicesHeldTwice = prometheus.NewDesc("berth_devices_held_twice", "Devices, shared capacities and counters that are given out more than once.", nil, nil)

var (
	unsealedSize = prometheus.NewDesc("berth_log_unsealed_bytes", "Size of the frames that retention keeps because the sealer has not stored them; 0 without --sealer-key.", nil, nil)
	sealAge      = prometheus.NewDesc("berth_log_seal_age_seconds", "Time since the newest seal that the sealer reported, or since the start; 0 without --sealer-key.", nil, nil)
)

var (
	kubernetesInfo = prometheus.NewDesc("berth_kubernetes_info", "Always 1, labelled with the release whose rules apply, what settled it, and the API server's release.",
		[]string{"release", "source", "server"}, nil)
	kubernetesUnsupported = prometheus.NewDesc("berth_kubernetes_unsupported", "1 while the API server's release is outside the range that Berth follows, otherwise 0.", nil, nil)
)

// gauges are computed on scrape, so that the writer pays nothing for them in between.
type gauges struct {
	lease string
	read  func() Reading
}

func (*gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		leading, shadow, ready, pending, entities, cacheSize, sequence, logSize, logLimit, logOldest, logDamaged, lag, failures, open, paused, oldestOpen,
		limited, heldBack, podSetAside, earlyRemovals, heaviestWriter, devicesHeldTwice, belowMinimum,
		kubernetesInfo, kubernetesUnsupported, unsealedSize, sealAge,
	} {
		out <- desc
	}
}

func byQueue(c queue.Counts) map[string]int {
	return map[string]int{"active": c.Active, "backoff": c.Backoff, "unschedulable": c.Unschedulable, "gated": c.Gated}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (g *gauges) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	r := g.read()
	gauge(ready, oneIf(r.Ready))
	gauge(shadow, oneIf(r.Shadow))
	gauge(logDamaged, oneIf(r.Damaged))
	gauge(kubernetesInfo, 1, r.Kubernetes.Release, string(r.Kubernetes.Source), r.Server.Found)
	gauge(kubernetesUnsupported, oneIf(r.Server.OutOfRange()))
	gauge(leading, oneIf(r.Leading), g.lease)
	if r.Leading {
		gauge(sequence, float64(r.Seq))
	}
	groups, members := byQueue(r.PendingGroups), byQueue(r.PendingMembers)
	for name, pods := range byQueue(r.Pending) {
		gauge(pending, float64(pods), name)
		gauge(entities, float64(pods-members[name]), name, podEntity)
		gauge(entities, float64(groups[name]), name, groupEntity)
	}
	for _, gang := range r.BelowMinimum[:min(len(r.BelowMinimum), mostGangs)] {
		gauge(belowMinimum, float64(gang.Lacking), gang.Group.Namespace, gang.Group.Name, gang.Group.Kind.Resource().Group)
	}
	gauge(cacheSize, float64(r.Nodes), "nodes")
	gauge(cacheSize, float64(r.Pods), "pods")
	for _, pod := range r.SetAside[:min(len(r.SetAside), mostPodsSetAside)] {
		gauge(podSetAside, 1, pod.Namespace, pod.Name)
	}
	gauge(devicesHeldTwice, float64(r.DevicesHeldTwice))
	gauge(limited, float64(len(r.HeldBack)))
	for namespace, pods := range r.HeldBack {
		gauge(heldBack, float64(pods), namespace)
	}
	gauge(open, float64(r.Open))
	gauge(oldestOpen, r.OldestOpen.Seconds())
	// A series at zero lets a dashboard tell "none" from a metric that is missing.
	if len(r.Pauses) == 0 {
		gauge(paused, 0, "", "")
	}
	if len(r.HeldBack) == 0 {
		gauge(heldBack, 0, "")
	}
	if len(r.BelowMinimum) == 0 {
		gauge(belowMinimum, 0, "", "", "")
	}
	if len(r.SetAside) == 0 {
		gauge(podSetAside, 0, "", "")
	}
	for _, pause := range r.Pauses {
		gauge(paused, 1, pause.Namespace, pause.Webhook)
	}
	gauge(logSize, float64(r.Storage.LogBytes+r.Storage.SnapshotBytes))
	gauge(logLimit, float64(r.Storage.Capacity))
	gauge(unsealedSize, float64(r.Storage.UnsealedBytes))
	var sinceSeal time.Duration
	if !r.Storage.LastSeal.IsZero() {
		sinceSeal = time.Since(r.Storage.LastSeal)
	}
	gauge(sealAge, sinceSeal.Seconds())
	gauge(lag, float64(r.Storage.Lag))
	if oldest := r.Storage.Oldest.Time; !oldest.IsZero() {
		gauge(logOldest, float64(oldest.Unix()))
	}
	out <- prometheus.MustNewConstMetric(earlyRemovals, prometheus.CounterValue, float64(r.Storage.EarlyRemovals))
	heaviest := r.Storage.Heaviest
	gauge(heaviestWriter, heaviest.Share, heaviest.Namespace, heaviest.Kind, heaviest.Manager)
	out <- prometheus.MustNewConstMetric(failures, prometheus.CounterValue, float64(r.Storage.Failures))
}
