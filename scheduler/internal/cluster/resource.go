package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/eventlog/quantity"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// Resources is an amount of every resource.
type Resources struct {
	cpu, memory, ephemeralStorage int64 // cpu in millicores
	// scalars has no entry for a resource that the node does not know, so a name costs nothing once its pods are gone.
	scalars Request
}

// Get returns the amount of one resource.
func (r *Resources) Get(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return r.cpu
	case corev1.ResourceMemory:
		return r.memory
	case corev1.ResourceEphemeralStorage:
		return r.ephemeralStorage
	default:
		return r.scalars.Get(name)
	}
}

// otherNames lists the resources of which there is some, beside cpu and memory.
func (r *Resources) otherNames() (names []corev1.ResourceName) {
	if r.ephemeralStorage != 0 {
		names = append(names, corev1.ResourceEphemeralStorage)
	}
	for _, amount := range r.scalars {
		names = append(names, amount.Name)
	}
	return names
}

// add adds a request (+1) or takes it away (-1). It sorts and prunes the scalars once, at the end, so that a long request stays cheap.
func (r *Resources) add(request Request, sign int64) {
	known := len(r.scalars)
	emptied := false
	for i := range request {
		name, change := request[i].Name, sign*request[i].Value
		switch name {
		case corev1.ResourceCPU:
			r.cpu += change
		case corev1.ResourceMemory:
			r.memory += change
		case corev1.ResourceEphemeralStorage:
			r.ephemeralStorage += change
		default:
			if at := r.scalars[:known].index(name); at >= 0 {
				r.scalars[at].Value += change
				emptied = emptied || r.scalars[at].Value == 0
			} else {
				r.scalars = append(r.scalars, Amount{Name: name, Value: change})
			}
		}
	}
	if len(r.scalars) > known {
		slices.SortFunc(r.scalars, compareNames)
	}
	if emptied {
		r.scalars = slices.DeleteFunc(r.scalars, func(a Amount) bool { return a.Value == 0 })
	}
}

// Amount is so much of one resource. cpu is in millicores.
type Amount struct {
	Name  corev1.ResourceName
	Value int64
}

func compareNames(a, b Amount) int { return strings.Compare(string(a.Name), string(b.Name)) }

// Request lists the resources that are asked for, sorted by name. None is zero.
type Request []Amount

// Get returns the amount of one resource.
func (r Request) Get(name corev1.ResourceName) int64 {
	if at := r.index(name); at >= 0 {
		return r[at].Value
	}
	return 0
}

func (r Request) index(name corev1.ResourceName) int {
	const short = 8
	if len(r) > short {
		if at, found := slices.BinarySearchFunc(r, Amount{Name: name}, compareNames); found {
			return at
		}
		return -1
	}
	for i := range r {
		if r[i].Name == name {
			return i
		}
	}
	return -1
}

// IsBasic reports whether a resource is cpu, memory or ephemeral storage. The others are called scalars.
func IsBasic(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
}

// maxAmount keeps sums and percentages within 64 bits. A request is cut to it and a
// node's size to just below, so that an absurd request fits nowhere and does not wrap.
const maxAmount = 1 << 55

// valueOf converts a quantity to the unit in which its resource is counted, and cuts it to a limit.
func valueOf(name corev1.ResourceName, amount resource.Quantity, limit int64) int64 {
	scale, unit := resource.Scale(0), int64(1)
	if name == corev1.ResourceCPU {
		scale = resource.Milli
		unit = 1000
	}
	amount = quantity.Clamp(amount)
	if amount.CmpInt64(limit/unit) > 0 {
		return limit
	}
	return amount.ScaledValue(scale)
}

// amounts leaves out the resources that the scheduler does not track.
func amounts(list corev1.ResourceList, limit int64) Request {
	request := make(Request, 0, len(list))
	for name, amount := range list {
		if !amount.IsZero() && (IsBasic(name) || isScalar(name)) {
			request = append(request, Amount{Name: name, Value: valueOf(name, amount, limit)})
		}
	}
	slices.SortFunc(request, compareNames)
	return request
}

// Amounts converts a list of resources. It leaves out those that the scheduler does not track.
func Amounts(list corev1.ResourceList) Request { return amounts(list, maxAmount) }

// Format writes an amount of this resource as a manifest would.
func (a Amount) Format(value int64) string {
	switch {
	case a.Name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(value, resource.DecimalSI).String()
	case value%1024 == 0 && (IsBasic(a.Name) || strings.HasPrefix(string(a.Name), corev1.ResourceHugePagesPrefix)):
		return resource.NewQuantity(value, resource.BinarySI).String()
	default:
		return resource.NewQuantity(value, resource.DecimalSI).String()
	}
}

func isScalar(name corev1.ResourceName) bool {
	s := string(name)
	return config.IsExtendedResource(name) || strings.Contains(s, corev1.ResourceDefaultNamespacePrefix) ||
		strings.HasPrefix(s, corev1.ResourceHugePagesPrefix) || strings.HasPrefix(s, corev1.ResourceAttachableVolumesPrefix)
}
