package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// These are kube-scheduler's words.
const (
	groupEntity         = "podgroup"
	waitingOnPreemption = "waiting_on_preemption"
	feasible            = "feasible"
	infeasible          = "infeasible"
	preempted           = "Success"
	notPreempted        = "Unschedulable"
)

// groupMetrics have kube-scheduler's names, labels and buckets.
type groupMetrics struct {
	results, preemptions, generated, evaluations *prometheus.CounterVec
	durations, disruptions, evaluationSeconds    *prometheus.HistogramVec
	algorithm, victims                           prometheus.Observer
}

func newGroupMetrics(f factory, c *config.Config) groupMetrics {
	m := groupMetrics{
		results:     f.counters("scheduler_podgroup_schedule_attempts_total", "Attempts to schedule a group of pods, by result.", "result", "profile"),
		durations:   f.histograms("scheduler_podgroup_scheduling_attempt_duration_seconds", "Time of an attempt for a group.", 0.001, 15, "result", "profile"),
		algorithm:   f.histogram("scheduler_podgroup_scheduling_algorithm_duration_seconds", "Time to reach a decision for a group.", 0.001, 15),
		preemptions: f.counters("scheduler_workload_preemption_attempts_total", "Attempts for a group in which preemption was considered.", "result"),
		victims:     f.histogram("scheduler_workload_preemption_victims", "Victims of a preemption for a group.", 1, 11),
		disruptions: f.histograms("scheduler_preemption_workload_disruptions", "Whole groups among the victims of a preemption.", 1, 11, "preemptor"),
		generated:   f.counters("scheduler_generated_placements_total", "Topology domains that were candidates for a group.", "profile"),
		evaluations: f.counters("scheduler_placement_evaluations_total", "Topology domains in which a group was tried, by result.", "result", "profile"),
		evaluationSeconds: f.histograms("scheduler_placement_evaluation_duration_seconds", "An attempt's time, divided among the domains that it tried.",
			0.001, 15, "result", "profile"),
	}
	for _, profile := range c.ProfileNames() {
		for _, result := range []string{scheduled, unschedulable, waitingOnPreemption, failed} {
			m.results.WithLabelValues(result, profile)
		}
		m.durations.WithLabelValues(scheduled, profile)
		m.generated.WithLabelValues(profile)
		m.evaluations.WithLabelValues(feasible, profile)
		m.evaluations.WithLabelValues(infeasible, profile)
		m.evaluationSeconds.WithLabelValues(feasible, profile)
	}
	m.preemptions.WithLabelValues(preempted)
	m.preemptions.WithLabelValues(notPreempted)
	m.disruptions.WithLabelValues(groupEntity)
	return m
}

// groupAttempted is Attempted for a gang. Each member's binding is then followed to its outcome like a lone pod's.
func (a *Attempts) groupAttempted(step *scheduler.Step, took time.Duration) {
	header := step.Group.Header
	if header.Action == eventlog.GroupAdmit {
		return
	}
	a.last = attempt{
		profile: step.Profile, number: step.Attempts, periodic: header.Cause == eventlog.CausePeriodic, queued: step.Queued,
		took: took / time.Duration(max(header.Count, 1)),
	}
	if step.Missed {
		a.missed.Inc()
	}
	result := resultOf(header)
	a.groups.algorithm.Observe(took.Seconds())
	a.groups.results.WithLabelValues(result, step.Profile).Inc()
	a.groups.durations.WithLabelValues(result, step.Profile).Observe(took.Seconds())
	a.incomingEntities.WithLabelValues("active", a.wakeups[header.Cause], groupEntity).Inc()
	a.groups.countDomains(step, took)
	if result == scheduled {
		return
	}
	a.incomingEntities.WithLabelValues(unschedulable, "ScheduleAttemptFailure", groupEntity).Inc()
	if header.Action == eventlog.GroupPreempt {
		a.countGroupPreemption(step.Group)
	} else if step.Domains.Candidates > 0 && a.preempts[step.Profile] {
		a.groups.preemptions.WithLabelValues(notPreempted).Inc()
	}
	for range step.Group.Decisions {
		a.count(unschedulable, step.Profile, a.last.took)
	}
}

func resultOf(header *eventlog.GroupDecision) string {
	switch header.Reason {
	case 0:
		return scheduled
	case eventlog.GroupAwaitsVictims:
		return waitingOnPreemption
	case eventlog.GroupInvalid, eventlog.GroupUnsupported:
		return failed
	default:
		return unschedulable
	}
}

func (m *groupMetrics) countDomains(step *scheduler.Step, took time.Duration) {
	domains := step.Domains
	m.generated.WithLabelValues(step.Profile).Add(float64(domains.Candidates))
	count := func(result string, tried int) {
		for range tried {
			m.evaluations.WithLabelValues(result, step.Profile).Inc()
			m.evaluationSeconds.WithLabelValues(result, step.Profile).Observe(took.Seconds() / float64(domains.Feasible+domains.Infeasible))
		}
	}
	count(feasible, domains.Feasible)
	count(infeasible, domains.Infeasible)
}

func (a *Attempts) countGroupPreemption(run *scheduler.GroupRun) {
	var victims []eventlog.Ref
	for _, d := range run.Decisions {
		victims = append(victims, d.Victims...)
	}
	a.groups.preemptions.WithLabelValues(preempted).Inc()
	a.groups.victims.Observe(float64(len(victims)))
	a.countDisruptions(groupEntity, victims)
}

// countDisruptions counts the groups that a preemption takes whole. The state must not have the preemption yet.
func (a *Attempts) countDisruptions(preemptor string, victims []eventlog.Ref) {
	whole := map[*projector.Group]bool{}
	for _, victim := range victims {
		if pod := a.state.Pod(victim.Key); pod != nil && pod.Group != nil && pod.Group.Model != nil && pod.Group.Model.DisruptsAll {
			whole[pod.Group] = true
		}
	}
	if len(whole) > 0 {
		a.groups.disruptions.WithLabelValues(preemptor).Observe(float64(len(whole)))
	}
}
