package dynamicresources

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cockroachdb/errors"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
	"github.com/berth-scheduler/berth/projector"
)

// demand is a pod's unallocated claims and extended resources, with their classes. It never changes.
type demand struct {
	claims   []claim
	extended extendedResources
	pod      eventlog.Ref // set only with extended resources
	classes  classes
	// hash is equal for demands to which the allocator gives equal replies, as those from one template.
	hash [sha256.Size]byte
}

// newDemand returns the demand, or why there can be none yet.
func newDemand(state *projector.State, claims []claim) (*demand, string) {
	// The hash is logged. Another version of the library may marshal the same claim to other bytes.
	return hashDemand(state, claims, claim.SpecBytes)
}

// hasRemarshalledStamp reports whether a stamp is the demand's as revision 1 made it. That differs only for
// a claim from a manifest whose quantity, such as 62.5Ki, changes its form when it is read and written again.
func (d *demand) hasRemarshalledStamp(state *projector.State, stamp uint64) bool {
	remarshalled, _ := hashDemand(state, d.claims, func(c claim) ([]byte, error) { return c.value.Spec.Marshal() })
	return remarshalled != nil && remarshalled.stamp() == stamp
}

func hashDemand(state *projector.State, claims []claim, specOf func(claim) ([]byte, error)) (*demand, string) {
	d := &demand{claims: claims}
	content := wire.Writer(nil)
	for _, c := range claims {
		spec, err := specOf(c)
		if err != nil {
			return nil, fmt.Sprintf("resource claim %s: %v", c.Key, err)
		}
		wire.Bytes(content, &spec)
		for _, option := range optionsOf(c.value.Spec.Devices.Requests...) {
			object := state.Get(eventlog.KindDeviceClass, eventlog.Key{Name: option.DeviceClassName})
			if object == nil {
				return nil, fmt.Sprintf("request %s: device class %s does not exist", option.Name, option.DeviceClassName)
			}
			if class := projector.As[*resourcev1.DeviceClass](object); !slices.Contains(d.classes, class) {
				d.classes = append(d.classes, class)
				wire.Bytes(content, new(object.Raw()))
			}
		}
	}
	d.hash = sha256.Sum256(content.Buffer())
	return d, ""
}

// addExtended completes a new demand.
func (d *demand) addExtended(pod eventlog.Ref, resources extendedResources) {
	d.pod = pod
	d.extended = resources
	content := wire.Writer(slices.Clone(d.hash[:]))
	for i := range resources {
		resource := &resources[i]
		wire.String(content, &resource.name)
		wire.Bytes(content, new(resource.class.Raw()))
		resource.part.Code(content)
		if d.classes.find(resource.class.Name) == nil {
			d.classes = append(d.classes, projector.As[*resourcev1.DeviceClass](resource.class))
		}
	}
	d.hash = sha256.Sum256(content.Buffer())
}

// claimsFor returns the claims to allocate on a node that lacks some of the extended resources.
func (d *demand) claimsFor(lacked resourceSet) (claims []*resourcev1.ResourceClaim) {
	for _, c := range d.claims {
		claims = append(claims, c.value)
	}
	if lacked != 0 {
		extended := d.extended.claim(lacked)
		extended.Name = "<extended-resources>" // kube-scheduler's word for it in errors
		claims = append(claims, extended.Object(d.pod))
	}
	return claims
}

// stamp is as much of the hash as an Answer keeps.
func (d *demand) stamp() uint64 { return binary.BigEndian.Uint64(d.hash[:]) }

// option is an exact request, or one alternative of a prioritised one under the name "request/alternative".
type option struct {
	resourcev1.DeviceSubRequest
	admin bool
}

func optionsOf(requests ...resourcev1.DeviceRequest) (options []option) {
	for _, request := range requests {
		if e := request.Exactly; e != nil {
			options = append(options, option{admin: ptr.Deref(e.AdminAccess, false), DeviceSubRequest: resourcev1.DeviceSubRequest{
				Name: request.Name, DeviceClassName: e.DeviceClassName, Selectors: e.Selectors,
				AllocationMode: e.AllocationMode, Count: e.Count, Tolerations: e.Tolerations, Capacity: e.Capacity,
			}})
		}
		for _, alternative := range request.FirstAvailable {
			alternative.Name = request.Name + "/" + alternative.Name
			options = append(options, option{DeviceSubRequest: alternative})
		}
	}
	return options
}

// classes is the allocator's DeviceClassLister.
type classes []*resourcev1.DeviceClass

func (c classes) List() ([]*resourcev1.DeviceClass, error) { return c, nil }

func (c classes) Get(name string) (*resourcev1.DeviceClass, error) {
	if class := c.find(name); class != nil {
		return class, nil
	}
	return nil, errors.Newf("device class %s does not exist", name)
}

func (c classes) find(name string) *resourcev1.DeviceClass {
	for _, class := range c {
		if class.Name == name {
			return class
		}
	}
	return nil
}
