package podtopologyspread

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/match"
)

// Name is the plugin's name in a configuration.
const Name = "PodTopologySpread"

type plugin struct {
	defaults                   []corev1.TopologySpreadConstraint
	systemDefaults             bool
	matchLabelKeys             bool
	emptySelectorCountsNothing bool
}

// New returns the plugin.
func New(settings framework.Settings) (framework.Plugin, error) {
	p := &plugin{
		defaults:                   settings.Args.Spread.DefaultConstraints,
		matchLabelKeys:             settings.Behaviours.MatchLabelKeysInPodTopologySpread,
		emptySelectorCountsNothing: settings.Behaviours.EmptySpreadSelectorCountsNothing,
	}
	if settings.Args.Spread.DefaultingType == configv1.SystemDefaulting {
		p.systemDefaults = true
		p.defaults = []corev1.TopologySpreadConstraint{
			{TopologyKey: corev1.LabelHostname, MaxSkew: 3, WhenUnsatisfiable: corev1.ScheduleAnyway},
			{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: corev1.ScheduleAnyway},
		}
	}
	return p, nil
}

func (*plugin) Scope() framework.Scope { return framework.Everything }

func (p *plugin) Wakes(in framework.Input, change *cluster.Change) bool {
	usesDefaults := len(in.Pod.Value.Spec.TopologySpreadConstraints) == 0
	if change.AffectsTopology() || usesDefaults && match.AffectsDefaultSelector(change.Kind) {
		return true
	}
	matters := func(pod *cluster.Pod) bool {
		if pod == nil || pod.Terminating || pod.Namespace != in.Pod.Namespace {
			return false
		}
		hard, _ := p.constraints(in, corev1.DoNotSchedule)
		return slices.ContainsFunc(hard, func(c constraint) bool { return c.selector.Matches(pod.Cohort.Labels) })
	}
	left, came := change.Moves()
	return matters(left) || matters(came)
}
