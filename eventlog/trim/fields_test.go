package trim_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	classesFile = "testdata/fields.txt"
	kept        = "kept"
)

// classes is the content of classesFile: each field's class, under "section.Field".
type classes struct {
	of   map[string]string
	used map[string]bool
}

func readClasses(t *testing.T) *classes {
	text, err := os.ReadFile(classesFile)
	if err != nil {
		t.Fatal(err)
	}
	c := &classes{of: map[string]string{}, used: map[string]bool{}}
	var section string
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || words[0] == "#":
		case line[0] != ' ':
			section = words[0]
		case !slices.Contains([]string{kept, "irrelevant", "secret", "unsupported"}, words[0]):
			t.Fatalf("%s: %q is no class", section, words[0])
		default:
			for _, field := range words[1:] {
				if c.of[section+"."+field] != "" {
					t.Errorf("%s.%s has two classes", section, field)
				}
				c.of[section+"."+field] = words[0]
			}
		}
	}
	return c
}

// class returns a field's class, or "". One that is given for the place overrules the one for the type.
func (c *classes) class(owner reflect.Type, place, field string) string {
	general, special := typeName(owner)+"."+field, place+"."+field
	c.used[general], c.used[special] = true, true
	if c.of[special] != "" {
		return c.of[special]
	}
	return c.of[general]
}

// typeName is such as "core/v1.Pod".
func typeName(t reflect.Type) string {
	group, version := path.Split(t.PkgPath())
	return path.Base(group) + "/" + version + "." + t.Name()
}

// isLeaf reports whether a type is one value to a user, as a quantity and a time are.
func isLeaf(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		return t.Implements(reflect.TypeFor[json.Marshaler]())
	case reflect.Slice:
		return t.Elem().Kind() == reflect.Uint8
	default:
		return t.Kind() != reflect.Pointer && t.Kind() != reflect.Map
	}
}

// unclassed adds the fields that have no class, of a type and of all that it holds.
func (c *classes) unclassed(t reflect.Type, place string, found map[string]bool) {
	switch {
	case isLeaf(t):
	case t.Kind() != reflect.Struct:
		c.unclassed(t.Elem(), place, found)
	default:
		for field := range t.Fields() {
			if c.class(t, place, field.Name) == "" {
				found[typeName(t)+"."+field.Name] = true
			}
			c.unclassed(field.Type, place+"."+field.Name, found)
		}
	}
}

func TestEveryFieldHasAClass(t *testing.T) {
	c, found := readClasses(t), map[string]bool{}
	for kind := range eventlog.Kinds() {
		c.unclassed(reflect.TypeOf(kind.New()), kind.String(), found)
	}
	for _, field := range slices.Sorted(maps.Keys(found)) {
		t.Errorf("%s has no class: decide whether a scheduler or a drain reads it, and add it to %s", field, classesFile)
	}
	for _, field := range slices.Sorted(maps.Keys(c.of)) {
		if !c.used[field] {
			t.Errorf("%s names %s, which no recorded kind has", classesFile, field)
		}
	}
}

// planter fills every field. Each text is its own place and each number is new, so a value copied from the wrong field shows.
type planter struct{ count int64 }

func (p *planter) plant(t *testing.T, value reflect.Value, place string) {
	p.count++
	mark := "<" + place + ">"
	switch leaf := value.Addr().Interface().(type) {
	case *resource.Quantity:
		*leaf = *resource.NewQuantity(p.count, resource.DecimalSI)
	case *metav1.Time:
		*leaf = metav1.Unix(p.count, 0)
	case *intstr.IntOrString:
		*leaf = intstr.FromString(mark)
	case *runtime.RawExtension:
		leaf.Raw = []byte(mark)
	case *metav1.FieldsV1:
		leaf.SetRawString(mark)
	default:
		p.plantByKind(t, value, place)
	}
}

func (p *planter) plantByKind(t *testing.T, value reflect.Value, place string) {
	switch value.Kind() {
	case reflect.String:
		value.SetString("<" + place + ">")
	case reflect.Int32, reflect.Int64:
		value.SetInt(p.count)
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		p.plant(t, value.Elem(), place)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		p.plant(t, value.Index(0), place)
	case reflect.Map:
		key, element := reflect.New(value.Type().Key()).Elem(), reflect.New(value.Type().Elem()).Elem()
		p.plant(t, key, place)
		p.plant(t, element, place)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(key, element)
	case reflect.Struct:
		for field, child := range value.Fields() {
			p.plant(t, child, place+"."+field.Name)
		}
	default:
		t.Fatalf("%s: the test cannot fill a %s", place, value.Type())
	}
}

// planted also sets the few values by which trimming selects items, so that these items are examined.
func planted(t *testing.T, kind eventlog.Kind) eventlog.Object {
	object := kind.New()
	new(planter).plant(t, reflect.ValueOf(object).Elem(), kind.String())
	object.SetResourceVersion("7")
	switch o := object.(type) {
	case *corev1.Pod:
		o.Status.Conditions[0].Type = corev1.PodResizePending
		o.Status.ContainerStatuses[0].Name = o.Spec.Containers[0].Name
		o.Status.InitContainerStatuses[0].Name = o.Spec.InitContainers[0].Name
	case *corev1.Node:
		o.Status.Conditions[0].Type = corev1.NodeReady
	case *batchv1.Job:
		o.Status.Conditions[0].Type = batchv1.JobFailed
	case *resourcev1.ResourceClaim:
		o.Finalizers[0] = resourcev1.Finalizer
	}
	return object
}

// comparison holds the classes against one object's logged bytes.
type comparison struct {
	*classes
	t      *testing.T
	logged []byte
}

// survives checks a value that is kept, against the same value decoded from the log.
func (c *comparison) survives(given, got reflect.Value, place string) {
	switch {
	case isLeaf(given.Type()):
		if !equality.Semantic.DeepEqual(given.Interface(), got.Interface()) {
			c.t.Errorf("%s is classed as kept, but %v became %v", place, given, got)
		}
	case given.Kind() == reflect.Struct:
		for field, child := range given.Fields() {
			if class := c.class(given.Type(), place, field.Name); class == kept {
				c.survives(child, got.FieldByIndex(field.Index), place+"."+field.Name)
			} else {
				c.vanishes(got.FieldByIndex(field.Index), place+"."+field.Name, class)
			}
		}
	case got.IsNil():
		c.t.Errorf("%s is classed as kept, but is not logged", place)
	case given.Kind() == reflect.Pointer:
		c.survives(given.Elem(), got.Elem(), place)
	case given.Kind() == reflect.Slice:
		c.survives(given.Index(0), got.Index(0), place)
	default:
		key := given.MapKeys()[0]
		if !got.MapIndex(key).IsValid() {
			c.t.Errorf("%s is classed as kept, but lost its key", place)
			return
		}
		c.survives(given.MapIndex(key), got.MapIndex(key), place)
	}
}

// vanishes checks that a field is empty, and that no text from within it was logged in any other place.
func (c *comparison) vanishes(got reflect.Value, place, class string) {
	quoted := bytes.Contains(c.logged, []byte("<"+place+">")) || bytes.Contains(c.logged, []byte("<"+place+"."))
	if quoted || !got.IsZero() {
		c.t.Errorf("%s is classed as %q, but reaches the log", place, class)
	}
}

func TestTrimmingFollowsTheClasses(t *testing.T) {
	all := readClasses(t)
	for kind := range eventlog.Kinds() {
		object := planted(t, kind)
		before := object.DeepCopyObject()
		logged := recordOf(t, object).Object
		if !reflect.DeepEqual(before, object) {
			t.Errorf("trimming changed the %s that it was given", kind)
		}
		decoded := kind.New()
		if err := decoded.Unmarshal(logged); err != nil {
			t.Fatal(err)
		}
		c := comparison{classes: all, t: t, logged: logged}
		c.survives(reflect.ValueOf(object), reflect.ValueOf(decoded), kind.String())
	}
}
