package config

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// addedFields has the release that added each field that the oldest release lacks.
var addedFields = map[string]string{
	"bindingTimeout":     "1.35",
	"placementGenerate":  "1.36",
	"placementScore":     "1.36",
	"podGroupPostFilter": "1.37",
}

func (r *report) knowsField(name string) bool {
	added, isNew := addedFields[name]
	return !isNew || Reached(r.release, added)
}

// strictDecoder decodes JSON and reports every unknown field and ill-typed value by its full path,
// which encoding/json cannot do: it stops at the first, and drops list indexes.
type strictDecoder struct {
	*report
	// anyCase accepts field names in any letter case, as the readers of a Policy did.
	anyCase bool
}

// decode fills the value that into points at, unless it finds a problem.
func (s strictDecoder) decode(path *field.Path, raw []byte, into any) {
	before := len(s.problems)
	s.check(path, raw, reflect.TypeOf(into))
	if len(s.problems) > before {
		return
	}
	if err := json.Unmarshal(raw, into); err != nil {
		s.failf(path, "%v", err)
	}
}

func (s strictDecoder) check(path *field.Path, raw []byte, t reflect.Type) {
	if t.Kind() == reflect.Pointer && string(raw) == "null" {
		return
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	decodesItself := reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
	switch {
	case t.Kind() == reflect.Struct && !decodesItself:
		s.checkFields(path, raw, t)
	case t.Kind() == reflect.Map:
		members := s.members(path, raw)
		for _, key := range slices.Sorted(maps.Keys(members)) {
			s.check(path.Key(key), members[key], t.Elem())
		}
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		var items []json.RawMessage
		if err := json.Unmarshal(raw, &items); err != nil {
			s.failf(path, "must be a list")
		}
		for i, item := range items {
			s.check(path.Index(i), item, t.Elem())
		}
	default:
		if err := json.Unmarshal(raw, reflect.New(t).Interface()); err != nil {
			s.failf(path, "must be %s", describe(t)) // The value is not shown, because it may be a secret.
		}
	}
}

func (s strictDecoder) members(path *field.Path, raw []byte) map[string]json.RawMessage {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(raw, &members); err != nil {
		s.failf(path, "must be an object with fields")
	}
	return members
}

func (s strictDecoder) checkFields(path *field.Path, raw []byte, t reflect.Type) {
	members := s.members(path, raw)
	fields := reflect.VisibleFields(t)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool {
			return key != "" && strings.EqualFold(jsonName(f), key)
		})
		switch {
		case i < 0:
			s.failf(path.Child(key), "unknown field")
		case jsonName(fields[i]) != key && !s.anyCase:
			s.failf(path.Child(key), "unknown field; it is spelled %s", jsonName(fields[i]))
		default:
			if !s.knowsField(key) {
				s.needsRelease(path.Child(key), addedFields[key])
			}
			s.check(path.Child(key), members[key], fields[i].Type)
		}
	}
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}

func describe(t reflect.Type) string {
	zero := reflect.Zero(t)
	switch {
	case t == reflect.TypeFor[metav1.Duration]():
		return "a duration with its unit, such as 15s"
	case t.Kind() == reflect.Bool:
		return "true or false, without quotes"
	case t.Kind() == reflect.Slice:
		return "base64 text"
	case zero.CanInt():
		return "a whole number (" + t.Kind().String() + "), without quotes"
	case zero.CanFloat():
		return "a number, without quotes"
	default:
		return "a string"
	}
}
