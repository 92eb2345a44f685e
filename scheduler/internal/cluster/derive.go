package cluster

import (
	"reflect"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/memo"
)

// derivedKey names a cached value by its type and by what it was computed from. Each user sets only some fields.
type derivedKey struct {
	of     reflect.Type
	key    string
	known  bool // of a Topology: some node has the label
	shape  *Shape
	cohort *Cohort
	object *projector.Object
}

type derivedValue struct {
	version uint64
	value   any // the key holds its type
}

// Derive returns build's result, kept under its type and key until an object
// of one of the kinds changes. build may read nothing else that can change.
func Derive[T any](c *Cluster, key string, build func() T, kinds ...eventlog.Kind) T {
	// Versions only rise, so their sum moves whenever one of them does.
	var version uint64
	for _, kind := range kinds {
		version += c.versions[kind]
	}
	return remember(c.derived, derivedKey{of: reflect.TypeFor[T](), key: key}, version, build)
}

// DeriveFromLabels is Derive for a build that reads only the nodes' names and labels.
// Its result outlasts a taint or a cordon.
func DeriveFromLabels[T any](c *Cluster, key string, build func() T) T {
	return remember(c.derived, derivedKey{of: reflect.TypeFor[T](), key: key}, c.nodeLabels.version, build)
}

// Parse returns build's result, kept under its type for all pods with this
// one's spec, namespace and labels. build may read nothing else.
func Parse[T any](c *Cluster, pod *Pod, build func() T) T {
	return remember(c.parsed, derivedKey{of: reflect.TypeFor[T](), shape: pod.Shape, cohort: pod.Cohort}, 0, build)
}

// ParseObject returns build's result, kept under its type for this version of an object. build may read nothing else.
func ParseObject[T any](c *Cluster, object *projector.Object, build func() T) T {
	return remember(c.parsed, derivedKey{of: reflect.TypeFor[T](), object: object}, 0, build)
}

func remember[T any](in *memo.Map[derivedKey, derivedValue], id derivedKey, version uint64, build func() T) T {
	if kept, ok := in.Get(id); ok && kept.version == version {
		if value, ok := kept.value.(T); ok {
			return value
		}
	}
	value := build()
	in.Put(id, derivedValue{version: version, value: value})
	return value
}
