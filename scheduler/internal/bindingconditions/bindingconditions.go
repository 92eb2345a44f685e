// Package bindingconditions says whether the devices of an allocated ResourceClaim are ready for a pod to be bound.
// The filter, the writer and the binder all ask it, so that they agree. It reads nothing but the claim.
package bindingconditions

import (
	"slices"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Status is how far a claim's devices have come. The zero value says that they are ready.
type Status struct {
	Device  string            // the device that has failed, or else the first that is not ready
	Failure *metav1.Condition // its failure condition that is true
	Awaited string            // or its binding condition that is not true yet
}

// Ready reports whether the pod may be bound.
func (s Status) Ready() bool { return s.Device == "" }

// Of returns the status of a claim, which must be allocated.
func Of(claim *resourcev1.ResourceClaim) (status Status) {
	results := claim.Status.Allocation.Devices.Results
	for i := range results {
		result := &results[i]
		if len(result.BindingConditions) == 0 {
			continue
		}
		conditions := conditionsOf(claim, result)
		for _, failure := range result.BindingFailureConditions {
			if meta.IsStatusConditionTrue(conditions, failure) {
				return Status{Device: result.Device, Failure: meta.FindStatusCondition(conditions, failure)}
			}
		}
		for _, awaited := range result.BindingConditions {
			if status.Ready() && !meta.IsStatusConditionTrue(conditions, awaited) {
				status = Status{Device: result.Device, Awaited: awaited}
			}
		}
	}
	return status
}

func conditionsOf(claim *resourcev1.ResourceClaim, result *resourcev1.DeviceRequestAllocationResult) []metav1.Condition {
	for i := range claim.Status.Devices {
		device := &claim.Status.Devices[i]
		if device.Driver == result.Driver && device.Pool == result.Pool && device.Device == result.Device {
			return device.Conditions
		}
	}
	return nil
}

// Drivers returns the drivers of those of an allocated claim's devices that have binding conditions, each once.
func Drivers(claim *resourcev1.ResourceClaim) (drivers []string) {
	results := claim.Status.Allocation.Devices.Results
	for i := range results {
		if len(results[i].BindingConditions) > 0 && !slices.Contains(drivers, results[i].Driver) {
			drivers = append(drivers, results[i].Driver)
		}
	}
	return drivers
}

// Deadline returns when an allocated claim's devices must be ready. It is the zero time for an allocation without a timestamp.
func Deadline(claim *resourcev1.ResourceClaim, timeout time.Duration) time.Time {
	allocated := claim.Status.Allocation.AllocationTimestamp
	if allocated == nil {
		return time.Time{}
	}
	return allocated.Add(timeout)
}

// Overdue reports whether that deadline has come.
func Overdue(claim *resourcev1.ResourceClaim, timeout time.Duration, now time.Time) bool {
	deadline := Deadline(claim, timeout)
	return !deadline.IsZero() && !now.Before(deadline)
}
