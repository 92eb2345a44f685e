package metrics

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// The results of an attempt, in kube-scheduler's words.
const (
	scheduled     = "scheduled"
	unschedulable = "unschedulable"
	failed        = "error"
)

// manyAttempts is the highest value of the label "attempts", which bounds the number of series.
const manyAttempts = 15

// podEntity is the label "type" of a pod that is queued by itself.
const podEntity = "pod"

// wakeups gives each cause the nearest of kube-scheduler's queueing events.
func wakeups(behaviours config.Behaviours) map[eventlog.Cause]string {
	added := "UnschedulablePodAdd"
	if behaviours.CountsUnscheduledPodAdd {
		added = "UnscheduledPodAdd"
	}
	return map[eventlog.Cause]string{
		eventlog.CauseArrived: added, eventlog.CauseEpoch: added, eventlog.CauseChange: "ClusterChange",
		eventlog.CauseBackoff: "BackoffComplete", eventlog.CausePeriodic: "UnschedulableTimeout",
	}
}

// attemptMetrics have kube-scheduler's names, labels and buckets.
type attemptMetrics struct {
	results, incoming, verdicts *prometheus.CounterVec
	durations, points, waits    *prometheus.HistogramVec
	algorithm, tries, victims   prometheus.Observer
	preemptions, missed         prometheus.Counter
	afterFlush                  prometheus.Counter
	incomingEntities            *prometheus.CounterVec
	tooLarge                    *prometheus.CounterVec
	preempts                    map[string]bool // by profile
	groups                      groupMetrics
}

func newAttemptMetrics(f factory, c *config.Config) attemptMetrics {
	m := attemptMetrics{
		results:     f.counters("scheduler_schedule_attempts_total", "Attempts to schedule a pod, by result.", "result", "profile"),
		incoming:    f.counters("scheduler_queue_incoming_pods_total", "Pods that entered a part of the queue, counted when they are tried.", "queue", "event"),
		verdicts:    f.counters("berth_shadow_verdicts_total", "Another scheduler's bindings, by how they stand among Berth's choices.", "agreement"),
		durations:   f.histograms("scheduler_scheduling_attempt_duration_seconds", "Time of an attempt, with its binding.", 0.001, 15, "result", "profile"),
		points:      f.histograms("scheduler_framework_extension_point_duration_seconds", "Time from a decision to bind until its outcome.", 0.0001, 12, "extension_point", "status", "profile"),
		waits:       f.histograms("scheduler_pod_scheduling_sli_duration_seconds", "Time from a pod's entering the queue until it is bound.", 0.01, 20, "attempts"),
		algorithm:   f.histogram("scheduler_scheduling_algorithm_duration_seconds", "Time to reach a decision.", 0.001, 15),
		tries:       f.histogram("scheduler_pod_scheduling_attempts", "Attempts that it took to bind a pod.", 1, 5),
		victims:     f.histogram("scheduler_preemption_victims", "Victims of a preemption.", 1, 7),
		preemptions: f.counter("scheduler_preemption_attempts_total", "Attempts in which preemption was considered."),
		missed:      f.counter("berth_missed_wakeups_total", "Pods that fitted, and were found only by the periodic retry."),
		tooLarge:    f.counters("berth_pod_limit_refusals_total", "Attempts for a pod that is past a limit on its size.", "limit"),
		preempts:    map[string]bool{},
		groups:      newGroupMetrics(f, c),

		afterFlush:       f.counter("scheduler_pod_scheduled_after_flush_total", "Pods that were bound by an attempt of the periodic retry."),
		incomingEntities: f.counters("scheduler_queue_incoming_entities_total", "Entities that entered a part of the queue, counted when they are tried.", "queue", "event", "type"),
	}
	// A series that starts at zero lets rate() see its first increase.
	for i := range c.Profiles {
		profile := &c.Profiles[i]
		m.preempts[profile.Name] = len(profile.PostFilter) > 0
		for _, result := range []string{scheduled, unschedulable, failed} {
			m.results.WithLabelValues(result, profile.Name)
		}
	}
	for _, limit := range scheduler.LimitNames() {
		m.tooLarge.WithLabelValues(limit)
	}
	for agreement := eventlog.AgreementTop; agreement <= eventlog.AgreementUnknown; agreement++ {
		m.verdicts.WithLabelValues(agreement.String())
	}
	return m
}

// Attempts follows one term's attempts to their outcomes. It belongs to the writer's goroutine.
type Attempts struct {
	*attemptMetrics
	state    *projector.State
	wakeups  map[eventlog.Cause]string
	last     attempt            // the attempt whose decision is logged next
	bindings map[uint64]attempt // by decision
}

type attempt struct {
	profile         string
	number          int
	periodic        bool
	queued, decided time.Time
	took            time.Duration
}

// Attempts starts a term that decides by this configuration, on this state.
func (m *Metrics) Attempts(c *config.Config, state *projector.State) *Attempts {
	behaviours := config.Rules{Revision: config.Revision, Release: c.Release}.Behaviours(c.Gates)
	return &Attempts{attemptMetrics: &m.attempts, state: state, wakeups: wakeups(behaviours), bindings: map[uint64]attempt{}}
}

// Attempted counts an attempt. The writer calls it just before it logs the decision.
func (a *Attempts) Attempted(step *scheduler.Step, took time.Duration) {
	if step.Group != nil {
		a.groupAttempted(step, took)
	}
	d := step.Decision
	if d == nil {
		return
	}
	a.last = attempt{profile: step.Profile, number: step.Attempts, periodic: d.Cause == eventlog.CausePeriodic, queued: step.Queued, took: took}
	a.algorithm.Observe(took.Seconds())
	a.enter("active", a.wakeups[d.Cause])
	if step.Limit != "" {
		a.tooLarge.WithLabelValues(step.Limit).Inc()
	}
	if step.Missed {
		a.missed.Inc()
	}
	switch d.Action {
	case eventlog.ActionError:
		a.fail(failed, "backoff", step.Profile, took)
	case eventlog.ActionReject, eventlog.ActionPreempt:
		a.fail(unschedulable, unschedulable, step.Profile, took)
		if a.preempts[step.Profile] {
			a.preemptions.Inc()
		}
	case eventlog.ActionBind, eventlog.ActionWithdraw: // counted with the outcome
	}
}

// Logged follows each binding from its Decision to its Outcome, and counts victims and verdicts.
func (a *Attempts) Logged(e eventlog.Event) {
	switch body := e.Body.(type) {
	case *eventlog.Decision:
		if body.Action == eventlog.ActionBind {
			a.last.decided = e.Time
			a.bindings[e.Seq] = a.last
		} else if len(body.Victims) > 0 && a.state.Run() == nil {
			a.victims.Observe(float64(len(body.Victims)))
			a.countDisruptions(podEntity, body.Victims)
		}
	case *eventlog.Outcome:
		if binding, ok := a.bindings[body.Decision]; ok {
			delete(a.bindings, body.Decision)
			a.conclude(binding, body.Result, e.Time)
		}
	case *eventlog.Verdict:
		a.verdicts.WithLabelValues(body.Agreement.String()).Inc()
	}
}

// conclude does not count a binding whose pod changed or went meanwhile: that is no failure of the scheduler's.
func (a *Attempts) conclude(b attempt, result eventlog.Result, now time.Time) {
	binding := now.Sub(b.decided)
	switch result {
	case eventlog.ResultDone:
		a.count(scheduled, b.profile, b.took+binding)
		a.points.WithLabelValues("Bind", "Success", b.profile).Observe(binding.Seconds())
		a.tries.Observe(float64(b.number))
		if b.periodic {
			a.afterFlush.Inc()
		}
		number := strconv.Itoa(min(b.number, manyAttempts))
		if b.number >= manyAttempts {
			number += "+"
		}
		a.waits.WithLabelValues(number).Observe(now.Sub(b.queued).Seconds())
	case eventlog.ResultFailed:
		a.fail(failed, "backoff", b.profile, b.took+binding)
		a.points.WithLabelValues("Bind", "Error", b.profile).Observe(binding.Seconds())
	case eventlog.ResultConflict, eventlog.ResultMoot:
	}
}

func (a *Attempts) fail(result, queue, profile string, took time.Duration) {
	a.count(result, profile, took)
	a.enter(queue, "ScheduleAttemptFailure")
}

func (a *Attempts) enter(queue, event string) {
	a.incoming.WithLabelValues(queue, event).Inc()
	a.incomingEntities.WithLabelValues(queue, event, podEntity).Inc()
}

func (a *Attempts) count(result, profile string, took time.Duration) {
	a.results.WithLabelValues(result, profile).Inc()
	a.durations.WithLabelValues(result, profile).Observe(took.Seconds())
}
