package config

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

func (r *resolver) volumeBindingArgs(g givenArgs) (a configv1.VolumeBindingArgs) {
	r.decodeArgs(g, &a)
	a.BindTimeoutSeconds = ptr.To(ptr.Deref(a.BindTimeoutSeconds, 600))
	r.inRange(g.path.Child("bindTimeoutSeconds"), *a.BindTimeoutSeconds, 0, maxSeconds)
	switch path := g.path.Child("shape"); {
	case !r.gates.StorageCapacityScoring && a.Shape != nil:
		r.failf(path, "needs --feature-gates=StorageCapacityScoring=true")
	case r.gates.StorageCapacityScoring && len(a.Shape) == 0:
		a.Shape = emptiestFirst()
	case r.gates.StorageCapacityScoring:
		r.checkShape(path, a.Shape)
	}
	return a
}

func (r *resolver) volumeLimitsArgs(g givenArgs) (a VolumeLimitsArgs) {
	r.decodeArgs(g, &a)
	for _, driver := range slices.Sorted(maps.Keys(a.Defaults)) {
		r.atLeast(g.path.Child("defaults").Key(driver), int64(a.Defaults[driver]), 0)
	}
	if len(a.Defaults) == 0 {
		a.Defaults = nil
	}
	return a
}

func (r *resolver) dynamicResourcesArgs(g givenArgs) (a configv1.DynamicResourcesArgs) {
	r.decodeArgs(g, &a)
	switch path := g.path.Child("filterTimeout"); {
	case a.FilterTimeout == nil && r.gates.DRASchedulerFilterTimeout:
		a.FilterTimeout = &metav1.Duration{Duration: configv1.DynamicResourcesFilterTimeoutDefault}
	case a.FilterTimeout == nil:
		a.FilterTimeout = &metav1.Duration{}
	case !r.gates.DRASchedulerFilterTimeout:
		r.failf(path, "needs the gate DRASchedulerFilterTimeout, which is off")
	case a.FilterTimeout.Duration < 0:
		r.failf(path, "%v is negative", a.FilterTimeout.Duration)
	}
	return a
}
