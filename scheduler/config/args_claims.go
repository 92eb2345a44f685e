package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

func (r *resolver) volumeBindingArgs(given givenArgs) (args configv1.VolumeBindingArgs) {
	r.decodeArgs(given, &args)
	args.BindTimeoutSeconds = new(ptr.Deref(args.BindTimeoutSeconds, 600))
	r.inRange(given.path.Child("bindTimeoutSeconds"), *args.BindTimeoutSeconds, 0, maxSeconds)
	path := given.path.Child("shape")
	if len(args.Shape) > 0 {
		r.checkShape(path, args.Shape)
	}
	switch {
	case !r.gates.StorageCapacityScoring && args.Shape != nil:
		r.unavailable(path, "needs the gate StorageCapacityScoring, which is on by default from Kubernetes 1.37")
		args.Shape = nil
	case r.gates.StorageCapacityScoring && len(args.Shape) == 0:
		args.Shape = emptiestFirst()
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
	args.BindingTimeout = r.bindingTimeout(given.path.Child("bindingTimeout"), args.BindingTimeout)
	path := given.path.Child("filterTimeout")
	switch {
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

func (r *resolver) bindingTimeout(path *field.Path, given *metav1.Duration) *metav1.Duration {
	if given != nil && given.Duration < time.Second {
		r.failf(path, "must be at least 1 second")
	}
	// The decoder has reported a field that the release lacks.
	if !r.knowsField("bindingTimeout") {
		given = nil
	}
	if r.gates.DRADeviceBindingConditions {
		return cmp.Or(given, &metav1.Duration{Duration: configv1.DynamicResourcesBindingTimeoutDefault})
	}
	if given != nil {
		r.unavailable(path, "needs the gate DRADeviceBindingConditions, which is on by default from Kubernetes 1.36")
	}
	return nil
}
