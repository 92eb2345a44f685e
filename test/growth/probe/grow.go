package main

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// path leads from an object to one of its lists or maps, by field names. Where it goes through a list, it takes the first element.
type path []string

const firstElement = "[]"

func (p path) String() string {
	return strings.ReplaceAll("."+strings.Join(p, "."), "."+firstElement, firstElement)
}

// pathsIn finds every list and map that a value of a type can hold.
func pathsIn(t reflect.Type, from ...string) (paths []path) {
	switch t.Kind() {
	case reflect.Pointer:
		return pathsIn(t.Elem(), from...)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				paths = append(paths, pathsIn(field.Type, slices.Concat(from, []string{field.Name})...)...)
			}
		}
	case reflect.Slice:
		paths = append(pathsIn(t.Elem(), slices.Concat(from, []string{firstElement})...), from)
	case reflect.Map:
		paths = []path{from}
	default:
	}
	return paths
}

// filling says how the new elements of a list differ from its first.
type filling struct {
	name  string
	share float64 // of the fields that are different in each element
	seed  uint64
}

// varies gives the same answer for a field in every element, and at every size.
func (f filling) varies(field string) bool {
	hash := fnv.New64a()
	hash.Write([]byte(field))
	return rand.New(rand.NewPCG(f.seed, hash.Sum64())).Float64() < f.share
}

// grow adds elements to a list or map until it has this many. It makes whatever is missing on the way there.
func grow(object eventlog.Object, p path, size int, f filling) {
	value := reflect.ValueOf(object)
	for _, step := range p {
		value = follow(value)
		if step == firstElement {
			value = first(value)
		} else {
			value = value.FieldByName(step)
		}
	}
	if value.Kind() == reflect.Map {
		growMap(value, size)
		return
	}
	model := first(value)
	for number := value.Len(); number < size; number++ {
		value.Set(reflect.Append(value, f.variant(model, number, p.String())))
	}
}

func follow(value reflect.Value) reflect.Value {
	if value.Kind() != reflect.Pointer {
		return value
	}
	if value.IsNil() {
		value.Set(reflect.New(value.Type().Elem()))
	}
	return value.Elem()
}

func first(list reflect.Value) reflect.Value {
	if list.Len() == 0 {
		list.Set(reflect.MakeSlice(list.Type(), 1, 1))
	}
	return list.Index(0)
}

func growMap(value reflect.Value, size int) {
	if value.IsNil() {
		value.Set(reflect.MakeMap(value.Type()))
	}
	element := reflect.Zero(value.Type().Elem())
	if _, isList := value.Interface().(corev1.ResourceList); isList {
		element = reflect.ValueOf(amount("1"))
	}
	for number := 0; value.Len() < size; number++ {
		value.SetMapIndex(keyFor(value.Type(), "grown", number), element)
	}
}

// keyFor makes a name that serves as a label's and as an extended resource's.
func keyFor(mapType reflect.Type, old string, number int) reflect.Value {
	key := fmt.Sprintf("example.com/%s-%03d", old[strings.LastIndex(old, "/")+1:], number)
	return reflect.ValueOf(key).Convert(mapType.Key())
}

// variant returns a copy of a value in which the fields that vary bear a number. A string of a named type is one of a fixed set, and stays.
func (f filling) variant(model reflect.Value, number int, field string) reflect.Value {
	result := reflect.New(model.Type()).Elem()
	result.Set(model)
	switch {
	case model.Type() == reflect.TypeFor[string]() && f.varies(field):
		result.SetString(fmt.Sprintf("%sv%03d", model.String(), number))
	case strings.HasSuffix(field, "Port") && model.CanInt() && f.varies(field):
		result.SetInt(model.Int() + int64(number))
	case model.Kind() == reflect.Pointer && !model.IsNil():
		result.Set(f.variant(model.Elem(), number, field).Addr())
	case model.Kind() == reflect.Struct:
		for member := range model.Type().Fields() {
			if member.IsExported() {
				result.FieldByIndex(member.Index).Set(f.variant(model.FieldByIndex(member.Index), number, field+"."+member.Name))
			}
		}
	case model.Kind() == reflect.Slice:
		result.SetZero()
		for _, element := range model.Seq2() {
			result.Set(reflect.Append(result, f.variant(element, number, field)))
		}
	case model.Kind() == reflect.Map && f.varies(field):
		result.Set(reflect.MakeMap(model.Type()))
		for key, element := range model.Seq2() {
			result.SetMapIndex(keyFor(model.Type(), key.String(), number), element)
		}
	}
	return result
}
