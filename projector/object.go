package projector

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Object is one version of a recorded object. It never changes.
type Object struct {
	Kind eventlog.Kind
	eventlog.Ref
	Version uint64
	Manager string
	Since   uint64 // the event that first showed this incarnation
	Raw     []byte // as logged
	Value   eventlog.Object
}

// Find returns the decoded object of a kind, such as *corev1.Node, or nil.
func Find[T eventlog.Object](s *State, kind eventlog.Kind, namespace, name string) T {
	return As[T](s.Get(kind, eventlog.Key{Namespace: namespace, Name: name}))
}

// As returns the decoded object, or nil if o is nil.
func As[T eventlog.Object](o *Object) T {
	var value T
	if o != nil {
		value, _ = o.Value.(T)
	}
	return value
}

// SpecBytes returns the logged bytes of the object's spec. It is only for kinds that have one.
func (o *Object) SpecBytes() ([]byte, error) {
	spec, err := findField(o.Raw, fieldSpec)
	return spec.value, err
}

func (o *Object) code(c *wire.Coder) {
	eventlog.CodeKind(c, &o.Kind)
	eventlog.CodeRef(c, &o.Ref)
	wire.Uint(c, &o.Version)
	wire.String(c, &o.Manager)
	wire.Uint(c, &o.Since)
	wire.Bytes(c, &o.Raw)
}
