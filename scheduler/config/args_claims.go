package config

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

func (r *resolver) volumeBindingArgs(given givenArgs) (args configv1.VolumeBindingArgs) {
	r.decodeArgs(given, &args)
	args.BindTimeoutSeconds = ptr.To(ptr.Deref(args.BindTimeoutSeconds, 600))
	r.inRange(given.path.Child("bindTimeoutSeconds"), *args.BindTimeoutSeconds, 0, maxSeconds)
	switch path := given.path.Child("shape"); {
	case !r.gates.StorageCapacityScoring && args.Shape != nil:
		r.failf(path, "needs --feature-gates=StorageCapacityScoring=true")
	case r.gates.StorageCapacityScoring && len(args.Shape) == 0:
		args.Shape = emptiestFirst()
	case r.gates.StorageCapacityScoring:
		r.checkShape(path, args.Shape)
	}
	return args
}

func (r *resolver) volumeLimitsArgs(given givenArgs) (args VolumeLimitsArgs) {
	r.decodeArgs(given, &args)
	for _, driver := range slices.Sorted(maps.Keys(args.Defaults)) {
		r.atLeast(given.path.Child("defaults").Key(driver), int64(args.Defaults[driver]), 0)
	}
	if len(args.Defaults) == 0 {
		args.Defaults = nil
	}
	return args
}

func (r *resolver) dynamicResourcesArgs(given givenArgs) (args configv1.DynamicResourcesArgs) {
	r.decodeArgs(given, &args)
	switch path := given.path.Child("filterTimeout"); {
	case args.FilterTimeout == nil && r.gates.DRASchedulerFilterTimeout:
		args.FilterTimeout = &metav1.Duration{Duration: configv1.DynamicResourcesFilterTimeoutDefault}
	case args.FilterTimeout == nil:
		args.FilterTimeout = &metav1.Duration{}
	case !r.gates.DRASchedulerFilterTimeout:
		r.failf(path, "needs the gate DRASchedulerFilterTimeout, which is off")
	case args.FilterTimeout.Duration < 0:
		r.failf(path, "%v is negative", args.FilterTimeout.Duration)
	}
	return args
}
