package config

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
)

type priority struct {
	Name     string `json:"name"`
	Weight   int32  `json:"weight"`
	Argument struct {
		Ratio               *ratioArguments  `json:"requestedToCapacityRatioArguments"`
		LabelPreference     *json.RawMessage `json:"labelPreference"`
		ServiceAntiAffinity *json.RawMessage `json:"serviceAntiAffinity"`
	} `json:"argument"`
}

type ratioArguments struct {
	Shape     []configv1.UtilizationShapePoint `json:"shape"`
	Resources []configv1.ResourceSpec          `json:"resources"`
}

var priorityPlugins = map[string]string{
	"LeastRequestedPriority":           resourcesFit,
	"MostRequestedPriority":            resourcesFit,
	"RequestedToCapacityRatioPriority": resourcesFit,
	"BalancedResourceAllocation":       balancedAllocation,
	"NodeAffinityPriority":             nodeAffinity,
	"TaintTolerationPriority":          taintToleration,
	"ImageLocalityPriority":            imageLocality,
	"InterPodAffinityPriority":         interPodAffinity,
	"EvenPodsSpreadPriority":           topologySpread,
	"SelectorSpreadPriority":           selectorSpread,
	"ServiceSpreadingPriority":         selectorSpread,
}

func (t *translation) priorities(list []priority) {
	chosen := map[string]int32{}
	askedBy := map[string]string{}
	for i, p := range list {
		path := field.NewPath("priorities").Index(i)
		t.atLeast(path.Child("weight"), int64(p.Weight), 1)
		plugin := t.priority(path, p)
		if plugin == "" {
			continue
		}
		// The two names of SelectorSpread often stand side by side; the larger weight counts.
		if earlier, twice := askedBy[plugin]; twice && (plugin != selectorSpread || earlier == p.Name) {
			t.failf(path, "%q and %q both become the score of %s, and a profile has one; keep one of them", earlier, p.Name, plugin)
		}
		chosen[plugin] = max(chosen[plugin], p.Weight)
		askedBy[plugin] = p.Name
	}
	// The system's default constraints replaced SelectorSpread. With both, pods would be spread twice.
	if _, on := chosen[selectorSpread]; on {
		t.args.Spread.DefaultingType = configv1.ListDefaulting
	}
	t.plugins.PreScore = t.set(PointPreScore, chosen)
	t.plugins.Score = t.set(PointScore, chosen)
}

// priority returns the plugin that p stands for, if any, and sets its arguments.
func (t *translation) priority(path *field.Path, p priority) string {
	argument := path.Child("argument")
	switch {
	case p.Argument.ServiceAntiAffinity != nil:
		t.failf(argument.Child("serviceAntiAffinity"), "is not supported; put the label in the defaultConstraints of %s instead", topologySpread)
	case p.Argument.LabelPreference != nil:
		t.failf(argument.Child("labelPreference"), "is not supported; put a preferred term in the addedAffinity of %s instead", nodeAffinity)
	case p.Argument.Ratio != nil:
		t.scoreByRatio(argument.Child("requestedToCapacityRatioArguments"), p.Argument.Ratio)
		return resourcesFit
	case t.isCustom(p.Name, PointScore):
		return p.Name
	default:
		return t.namedPriority(path, p.Name)
	}
	return ""
}

func (t *translation) namedPriority(path *field.Path, name string) string {
	switch name {
	case "EqualPriority":
		t.noEffect(path, "EqualPriority gives every node the same score")
	case "NodePreferAvoidPodsPriority":
		t.noEffect(path, "Kubernetes dropped the preferAvoidPods annotation; a PreferNoSchedule taint does its work")
	case "ServiceSpreadingPriority":
		t.warn(path, "becomes SelectorSpread, which spreads the pods of controllers as well as those of Services")
	case "MostRequestedPriority":
		t.args.Fit.ScoringStrategy = &configv1.ScoringStrategy{Type: configv1.MostAllocated}
	case "RequestedToCapacityRatioPriority":
		t.scoreByRatio(path, &ratioArguments{Shape: emptiestFirst()})
	default:
		if priorityPlugins[name] == "" {
			t.failf(path.Child("name"), "there is no priority %q", name)
		}
	}
	return priorityPlugins[name]
}

func (t *translation) scoreByRatio(path *field.Path, given *ratioArguments) {
	t.checkShape(path.Child("shape"), given.Shape)
	t.args.Fit.ScoringStrategy = &configv1.ScoringStrategy{
		Type:                     configv1.RequestedToCapacityRatio,
		Resources:                t.weightedResources(path.Child("resources"), given.Resources),
		RequestedToCapacityRatio: &configv1.RequestedToCapacityRatioParam{Shape: given.Shape},
	}
}
