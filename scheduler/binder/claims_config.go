package binder

import (
	"context"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// deviceConfig reads the drivers' parameters from the API server, since they may hold secrets and never reach the log.
// The logged allocation only marks the requests whose class has some. The classes' parameters come first, so that the
// claim's own take precedence.
func (t *Task) deviceConfig(ctx context.Context, claim *resourcev1.ResourceClaim,
	allocation *resourcev1.AllocationResult,
) ([]resourcev1.DeviceAllocationConfiguration, error) {
	var classes []string
	requests := map[string][]string{}
	for _, mark := range allocation.Devices.Config {
		for _, request := range mark.Requests {
			class := classOf(claim, request)
			if requests[class] == nil {
				classes = append(classes, class)
			}
			requests[class] = append(requests[class], request)
		}
	}
	var all []resourcev1.DeviceAllocationConfiguration
	for _, name := range classes {
		class, err := getWith(ctx, t, t.options.Client.ResourceV1().DeviceClasses().Get, name)
		if apierrors.IsNotFound(err) {
			return nil, permanent(errors.Newf("device class %s got deleted in the meantime", name))
		}
		if err != nil {
			return nil, errors.Wrapf(err, "reading device class %s", name)
		}
		for _, config := range class.Spec.Config {
			all = append(all, resourcev1.DeviceAllocationConfiguration{
				Source: resourcev1.AllocationConfigSourceClass, Requests: requests[name], DeviceConfiguration: config.DeviceConfiguration,
			})
		}
	}
	for _, config := range claim.Spec.Devices.Config {
		applies := func(r resourcev1.DeviceRequestAllocationResult) bool { return covers(config.Requests, r.Request) }
		if len(config.Requests) == 0 || slices.ContainsFunc(allocation.Devices.Results, applies) {
			all = append(all, resourcev1.DeviceAllocationConfiguration{
				Source: resourcev1.AllocationConfigSourceClaim, Requests: config.Requests, DeviceConfiguration: config.DeviceConfiguration,
			})
		}
	}
	for i := range all {
		leftOut := func(r resourcev1.DeviceRequestAllocationResult) bool { return !covers(all[i].Requests, r.Request) }
		if t.order.Behaviours.OmitsRequestsOfCommonConfig && !slices.ContainsFunc(allocation.Devices.Results, leftOut) {
			all[i].Requests = nil
		}
	}
	return all, nil
}

// covers reports whether a list names a request, or the request of which it is an alternative.
func covers(requests []string, name string) bool {
	parent, _, _ := strings.Cut(name, "/")
	return slices.Contains(requests, name) || slices.Contains(requests, parent)
}

// classOf returns the class of "request" or "request/alternative".
func classOf(claim *resourcev1.ResourceClaim, name string) string {
	for _, request := range claim.Spec.Devices.Requests {
		if request.Name == name && request.Exactly != nil {
			return request.Exactly.DeviceClassName
		}
		for _, alternative := range request.FirstAvailable {
			if request.Name+"/"+alternative.Name == name {
				return alternative.DeviceClassName
			}
		}
	}
	return ""
}
