package config

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
)

func (r *resolver) fitArgs(given givenArgs) (args configv1.NodeResourcesFitArgs) {
	r.decodeArgs(given, &args)
	args.IgnoredResources = nilIfEmpty(args.IgnoredResources)
	args.IgnoredResourceGroups = nilIfEmpty(args.IgnoredResourceGroups)
	for i, name := range args.IgnoredResources {
		r.checkName(given.path.Child("ignoredResources").Index(i), name)
	}
	for i, group := range args.IgnoredResourceGroups {
		path := given.path.Child("ignoredResourceGroups").Index(i)
		if strings.Contains(group, "/") {
			r.failf(path, "%q is not a group, which is the part of a name before the /", group)
		} else {
			r.checkName(path, group)
		}
	}
	if args.ScoringStrategy == nil {
		args.ScoringStrategy = &configv1.ScoringStrategy{Type: configv1.LeastAllocated}
	}
	r.scoringStrategy(given.path.Child("scoringStrategy"), args.ScoringStrategy)
	return args
}

func (r *resolver) scoringStrategy(path *field.Path, s *configv1.ScoringStrategy) {
	r.oneOf(path.Child("type"), string(s.Type),
		string(configv1.LeastAllocated), string(configv1.MostAllocated), string(configv1.RequestedToCapacityRatio))
	s.Resources = r.weightedResources(path.Child("resources"), s.Resources)
	path = path.Child("requestedToCapacityRatio")
	if s.RequestedToCapacityRatio != nil {
		r.checkShape(path.Child("shape"), s.RequestedToCapacityRatio.Shape)
	}
	needed := s.Type == configv1.RequestedToCapacityRatio
	switch {
	case needed && s.RequestedToCapacityRatio == nil:
		r.failf(path, "is required for the type %s", s.Type)
	case !needed && s.RequestedToCapacityRatio != nil:
		// kube-scheduler refuses this from 1.36. Berth does not, since the same file must outlast an upgrade.
		r.noEffect(path, "the type is "+string(s.Type))
		s.RequestedToCapacityRatio = nil
	}
}

func (r *resolver) weightedResources(path *field.Path, resources []configv1.ResourceSpec) []configv1.ResourceSpec {
	resources = defaultResources(resources)
	for i, resource := range resources {
		r.inRange(path.Index(i).Child("weight"), resource.Weight, 1, 100)
	}
	return resources
}

func (r *resolver) balancedArgs(given givenArgs) (args configv1.NodeResourcesBalancedAllocationArgs) {
	r.decodeArgs(given, &args)
	args.Resources = defaultResources(args.Resources)
	for i, resource := range args.Resources {
		path := given.path.Child("resources").Index(i)
		if resource.Weight != 1 {
			r.failf(path.Child("weight"), "is %d, and must be 1", resource.Weight)
		}
		if slices.ContainsFunc(args.Resources[:i], func(s configv1.ResourceSpec) bool { return s.Name == resource.Name }) {
			r.failf(path.Child("name"), "%q is listed twice", resource.Name)
		}
	}
	return args
}

func defaultResources(resources []configv1.ResourceSpec) []configv1.ResourceSpec {
	if len(resources) == 0 {
		resources = []configv1.ResourceSpec{{Name: "cpu"}, {Name: "memory"}}
	}
	for i := range resources {
		resources[i].Weight = cmp.Or(resources[i].Weight, 1)
	}
	return resources
}

func emptiestFirst() []configv1.UtilizationShapePoint {
	return []configv1.UtilizationShapePoint{{Utilization: 0, Score: 10}, {Utilization: 100, Score: 0}}
}

func (r *resolver) checkShape(path *field.Path, shape []configv1.UtilizationShapePoint) {
	if len(shape) == 0 {
		r.failf(path, "needs at least one point")
	}
	for i, point := range shape {
		r.inRange(path.Index(i).Child("utilization"), int64(point.Utilization), 0, 100)
		r.inRange(path.Index(i).Child("score"), int64(point.Score), 0, 10)
		if i > 0 && point.Utilization <= shape[i-1].Utilization {
			r.failf(path.Index(i).Child("utilization"), "%d must be more than that of the point before", point.Utilization)
		}
	}
}

func (r *resolver) checkName(path *field.Path, name string) {
	problems := validation.IsQualifiedName(name)
	if len(problems) > 0 {
		r.failf(path, "%q is not a valid name: %s", name, problems[0])
	}
}

// nilIfEmpty gives equal configurations one representation.
func nilIfEmpty[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}
