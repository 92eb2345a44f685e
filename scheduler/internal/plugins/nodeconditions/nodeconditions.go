// Package nodeconditions refuses nodes by their conditions, as the predicates
// of a Policy did before taints took over. It is off by default.
package nodeconditions

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Name is the plugin's name in a configuration.
const Name = "NodeConditions"

type plugin config.NodeConditionsArgs

// New returns the plugin.
func New(settings framework.Settings) (framework.Plugin, error) {
	return plugin(settings.Args.NodeConditions), nil
}

func (plugin) Scope() framework.Scope { return framework.NodeObject }

// checks are the conditions that can rule a node out. A code has one bit for each, and is negative because evicting pods would not help.
var checks = []struct {
	condition corev1.NodeConditionType
	good      corev1.ConditionStatus // if empty, any status but True is good
	reason    string
}{
	{condition: corev1.NodeReady, good: corev1.ConditionTrue, reason: "node(s) were not ready"},
	{condition: corev1.NodeNetworkUnavailable, good: corev1.ConditionFalse, reason: "node(s) had unavailable network"},
	{condition: corev1.NodeMemoryPressure, reason: "node(s) had memory pressure"},
	{condition: corev1.NodeDiskPressure, reason: "node(s) had disk pressure"},
	{condition: corev1.NodePIDPressure, reason: "node(s) had pid pressure"},
}

func (p plugin) PreFilter(in framework.Input) framework.Filtering {
	// The list is in the order of checks. Memory pressure keeps only BestEffort pods away.
	var enabled filter
	for i, on := range []bool{p.Ready, p.Ready, p.MemoryPressure && bestEffort(&in.Pod.Value.Spec), p.DiskPressure, p.PIDPressure} {
		if on {
			enabled |= 1 << i
		}
	}
	return framework.Filtering{Filter: enabled, Key: strconv.Itoa(int(enabled))}
}

func bestEffort(spec *corev1.PodSpec) bool {
	asks := func(r *corev1.ResourceRequirements) bool {
		return !r.Requests.Cpu().IsZero() || !r.Requests.Memory().IsZero() || !r.Limits.Cpu().IsZero() || !r.Limits.Memory().IsZero()
	}
	if spec.Resources != nil && asks(spec.Resources) {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool { return asks(&c.Resources) })
}

// filter has a bit for each of the checks that apply to the pod.
type filter framework.Code

func (f filter) Check(node *cluster.Node) framework.Code {
	var failed filter
	for _, condition := range node.Object.Status.Conditions {
		for i, check := range checks {
			bad := condition.Status == corev1.ConditionTrue
			if check.good != "" {
				bad = condition.Status != check.good
			}
			if condition.Type == check.condition && bad {
				failed |= 1 << i
			}
		}
	}
	return -framework.Code(failed & f)
}

func (filter) Reasons(code framework.Code) (reasons []string) {
	for i, check := range checks {
		if -code&(1<<i) != 0 {
			reasons = append(reasons, check.reason)
		}
	}
	return reasons
}

func (f filter) Explain(_ *cluster.Node, code framework.Code) framework.Detail {
	reasons := f.Reasons(code)
	text := strings.NewReplacer("node(s) were ", "", "node(s) had ", "").Replace(strings.Join(reasons, ", "))
	cause := framework.Cause{Distance: framework.OutOfService}
	return framework.Detail{Text: text, Fix: "bring the node back to health", Effort: float64(len(reasons)), Cause: cause}
}
