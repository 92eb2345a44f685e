package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Resource is an interned resource name.
type Resource int

// The resources that every node has a field for. Scalars follow them.
const (
	CPU Resource = iota // in millicores
	Memory
	EphemeralStorage
	firstScalar
)

// Resources is an amount of every resource.
type Resources struct {
	fixed   [firstScalar]int64
	scalars []int64
}

// Get returns the amount of one resource.
func (r *Resources) Get(id Resource) int64 {
	if uint(id) < uint(firstScalar) {
		return r.fixed[id]
	}
	if i := int(id - firstScalar); i < len(r.scalars) {
		return r.scalars[i]
	}
	return 0
}

func (r *Resources) add(request *Request, sign int64) {
	for _, a := range *request {
		if a.ID < firstScalar {
			r.fixed[a.ID] += sign * a.Value
			continue
		}
		i := int(a.ID - firstScalar)
		for len(r.scalars) <= i {
			r.scalars = append(r.scalars, 0)
		}
		r.scalars[i] += sign * a.Value
	}
}

// Amount is so much of one resource.
type Amount struct {
	ID    Resource
	Value int64
	Name  corev1.ResourceName
}

// Request lists the resources that are asked for, by name. None is zero.
type Request []Amount

// Get returns the amount of one resource.
func (r Request) Get(id Resource) int64 {
	for _, a := range r {
		if a.ID == id {
			return a.Value
		}
	}
	return 0
}

// Resource interns a name. It is false for one that the scheduler does not track.
func (c *Cluster) Resource(name corev1.ResourceName) (Resource, bool) {
	switch name {
	case corev1.ResourceCPU:
		return CPU, true
	case corev1.ResourceMemory:
		return Memory, true
	case corev1.ResourceEphemeralStorage:
		return EphemeralStorage, true
	default:
	}
	i, known := c.scalars[name]
	if !known {
		if !isScalar(name) {
			return 0, false
		}
		i = len(c.scalars)
		c.scalars[name] = i
	}
	return firstScalar + Resource(i), true
}

// Scalar reports whether the resource is none of cpu, memory and ephemeral storage.
func (id Resource) Scalar() bool { return id >= firstScalar }

// maxAmount keeps sums and percentages within 64 bits. A request is cut to it and a
// node's size to just below, so that an absurd request fits nowhere and does not wrap.
const maxAmount = 1 << 55

func valueOf(id Resource, quantity *resource.Quantity, limit int64) int64 {
	scale, unit := resource.Scale(0), int64(1)
	if id == CPU {
		scale, unit = resource.Milli, 1000
	}
	if quantity.CmpInt64(limit/unit) > 0 {
		return limit
	}
	return quantity.ScaledValue(scale)
}

func (c *Cluster) request(list corev1.ResourceList) Request { return c.amounts(list, maxAmount) }

func (c *Cluster) amounts(list corev1.ResourceList, limit int64) Request {
	request := make(Request, 0, len(list))
	for name, quantity := range list {
		id, tracked := c.Resource(name)
		if !tracked || quantity.IsZero() {
			continue
		}
		request = append(request, Amount{id, valueOf(id, &quantity, limit), name})
	}
	slices.SortFunc(request, func(a, b Amount) int { return strings.Compare(string(a.Name), string(b.Name)) })
	return request
}

// Format writes an amount of this resource as a manifest would.
func (a Amount) Format(value int64) string {
	switch {
	case a.ID == CPU:
		return resource.NewMilliQuantity(value, resource.DecimalSI).String()
	case value%1024 == 0 && (!a.ID.Scalar() || strings.HasPrefix(string(a.Name), corev1.ResourceHugePagesPrefix)):
		return resource.NewQuantity(value, resource.BinarySI).String()
	default:
		return resource.NewQuantity(value, resource.DecimalSI).String()
	}
}

func isScalar(name corev1.ResourceName) bool {
	s := string(name)
	return IsExtended(name) || strings.Contains(s, corev1.ResourceDefaultNamespacePrefix) ||
		strings.HasPrefix(s, corev1.ResourceHugePagesPrefix) || strings.HasPrefix(s, corev1.ResourceAttachableVolumesPrefix)
}

// IsExtended reports whether a name is an extended resource, such as nvidia.com/gpu.
func IsExtended(name corev1.ResourceName) bool {
	s := string(name)
	return strings.Contains(s, "/") && !strings.Contains(s, corev1.ResourceDefaultNamespacePrefix) &&
		!strings.HasPrefix(s, corev1.DefaultResourceRequestsPrefix) &&
		len(validation.IsQualifiedName(corev1.DefaultResourceRequestsPrefix+s)) == 0
}
