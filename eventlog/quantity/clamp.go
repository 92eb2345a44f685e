package quantity

import (
	"math"
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
)

// The largest quantity, as an exponent and as text.
const (
	maxExponent = 99
	maxText     = "1e99"
)

// Clamp returns the quantity, or ±1e99 if it lies beyond that.
func Clamp(q resource.Quantity) resource.Quantity {
	switch {
	case !tooLarge(&q):
		return q
	case q.Sign() < 0:
		return resource.MustParse("-" + maxText)
	default:
		return resource.MustParse(maxText)
	}
}

func tooLarge(q *resource.Quantity) bool {
	return math.Abs(q.AsApproximateFloat64()) > math.Pow10(maxExponent)
}

// ClampAll returns the object itself if none of its quantities is too large, and else a copy with each one clamped.
func ClampAll[T runtime.Object](object T) T {
	visit := visitorOf(reflect.TypeOf(object))
	if visit == nil || !visit(reflect.ValueOf(object), onlyLook) {
		return object
	}
	copied, _ := object.DeepCopyObject().(T)
	visit(reflect.ValueOf(copied), andClamp)
	return copied
}

// visitor reports whether a value holds a quantity that is too large. With clamp, it also changes each one in place.
// The value must be addressable, unless it is a pointer, a slice or a map.
type visitor func(value reflect.Value, clamp bool) (found bool)

// These are the values of a visitor's second argument.
const (
	onlyLook = false
	andClamp = true
)

var (
	quantityType = reflect.TypeFor[resource.Quantity]()
	visitors     sync.Map // from reflect.Type to visitor
)

// visitorOf returns nil for a type that holds no quantity. A visitor goes only into the fields that can hold one.
func visitorOf(t reflect.Type) visitor {
	cached, known := visitors.Load(t)
	if !known {
		cached = newVisitor(t)
		visitors.Store(t, cached)
	}
	visit, _ := cached.(visitor)
	return visit
}

func newVisitor(t reflect.Type) visitor {
	switch {
	case t == quantityType:
		return visitQuantity
	case t == reflect.TypeFor[corev1.ResourceList]():
		return visitResourceList
	case t.Kind() == reflect.Struct:
		return structVisitor(t)
	case t.Kind() != reflect.Pointer && t.Kind() != reflect.Slice && t.Kind() != reflect.Map:
		return nil
	}
	element := visitorOf(t.Elem())
	switch {
	case element == nil:
		return nil
	case t.Kind() == reflect.Pointer:
		return func(value reflect.Value, clamp bool) bool { return !value.IsNil() && element(value.Elem(), clamp) }
	case t.Kind() == reflect.Slice:
		return sliceVisitor(element)
	default:
		return mapVisitor(element)
	}
}

func visitQuantity(value reflect.Value, clamp bool) bool {
	q, _ := reflect.TypeAssert[*resource.Quantity](value.Addr())
	found := tooLarge(q)
	if found && clamp {
		*q = Clamp(*q)
	}
	return found
}

// visitResourceList does what a mapVisitor would, without its allocations. Every container has two such lists.
func visitResourceList(value reflect.Value, clamp bool) (found bool) {
	list, _ := reflect.TypeAssert[corev1.ResourceList](value)
	for name, q := range list {
		if !tooLarge(&q) {
			continue
		}
		found = true
		if clamp {
			list[name] = Clamp(q)
		}
	}
	return found
}

func structVisitor(t reflect.Type) visitor {
	var indexes []int
	var fields []visitor
	for i := range t.NumField() {
		if !t.Field(i).IsExported() {
			continue
		}
		if visit := visitorOf(t.Field(i).Type); visit != nil {
			indexes = append(indexes, i)
			fields = append(fields, visit)
		}
	}
	if len(fields) == 0 {
		return nil
	}
	return func(value reflect.Value, clamp bool) (found bool) {
		for i, visit := range fields {
			inField := visit(value.Field(indexes[i]), clamp)
			found = found || inField
		}
		return found
	}
}

func sliceVisitor(visit visitor) visitor {
	return func(value reflect.Value, clamp bool) (found bool) {
		for i := range value.Len() {
			inElement := visit(value.Index(i), clamp)
			found = found || inElement
		}
		return found
	}
}

func mapVisitor(visit visitor) visitor {
	return func(value reflect.Value, clamp bool) (found bool) {
		if value.Len() == 0 {
			return false
		}
		element := reflect.New(value.Type().Elem()).Elem()
		for entry := value.MapRange(); entry.Next(); {
			element.SetIterValue(entry)
			inElement := visit(element, clamp)
			if inElement && clamp {
				value.SetMapIndex(entry.Key(), element)
			}
			found = found || inElement
		}
		return found
	}
}
