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
	Since   uint64 // the event that first showed the object with this UID

	value eventlog.Object // nil for a kind that is kept only as bytes
	raw   []byte          // as logged; nil if pod can give the same bytes
	pod   *podBytes       // nil for the other kinds

	// stored is set if later versions have left the bytes as they were. The object's entry then keeps this
	// stamp, and the newest has a small entry of its own, so that a large object is not written again.
	stored *stamp
}

// stamp is what can tell two versions with the same bytes apart.
type stamp struct {
	version uint64
	manager string
}

// keptAsBytes reports whether the objects of a kind are decoded on each use. The rules read only the selector of
// these, if anything. Decoded, one takes over ten times its bytes, and a cluster has many thousands.
func keptAsBytes(kind eventlog.Kind) bool {
	return kind == eventlog.KindService || kind == eventlog.KindReplicaSet || kind == eventlog.KindStatefulSet || kind == eventlog.KindDeployment
}

// Value returns the decoded object. A Service, a Deployment, a ReplicaSet or a StatefulSet is decoded on each call.
func (o *Object) Value() eventlog.Object {
	if o.value != nil {
		return o.value
	}
	value := o.Kind.New()
	_ = value.Unmarshal(o.raw) // the fold has refused any bytes that do not decode
	return value
}

// WithValue returns a copy of the object that has another decoded value, and the same bytes.
func (o *Object) WithValue(value eventlog.Object) *Object {
	changed := *o
	changed.value = value
	return &changed
}

// Raw returns the object's bytes as they were logged. A pod's are put together on each call.
func (o *Object) Raw() []byte {
	inParts := o.pod != nil && len(o.raw) < o.pod.size
	if !inParts {
		return o.raw
	}
	return o.pod.appendTo(make([]byte, 0, o.pod.size))
}

func (o *Object) hasVersionEntry() bool { return o != nil && o.stored != nil }

// storedStamp returns the stamp in the object's own entry.
func (o *Object) storedStamp() stamp {
	if o.stored != nil {
		return *o.stored
	}
	return stamp{version: o.Version, manager: o.Manager}
}

// Find returns the decoded object of a kind, such as *corev1.Node, or nil.
func Find[T eventlog.Object](s *State, kind eventlog.Kind, namespace, name string) T {
	return As[T](s.Get(kind, eventlog.Key{Namespace: namespace, Name: name}))
}

// As returns the decoded object, or nil if o is nil.
func As[T eventlog.Object](o *Object) T {
	var value T
	if o != nil {
		value, _ = o.Value().(T)
	}
	return value
}

// SpecBytes returns the logged bytes of the object's spec. It is only for kinds that have one.
func (o *Object) SpecBytes() ([]byte, error) {
	spec, err := findField(o.Raw(), fieldSpec)
	return spec.value, err
}

func (o *Object) codeVersion(c *wire.Coder) {
	wire.Uint(c, &o.Version)
	wire.String(c, &o.Manager)
}

func (o *Object) code(c *wire.Coder) {
	eventlog.CodeKind(c, &o.Kind)
	eventlog.CodeRef(c, &o.Ref)
	if o.stored != nil {
		wire.Uint(c, &o.stored.version)
		wire.String(c, &o.stored.manager)
	} else {
		o.codeVersion(c)
	}
	wire.Uint(c, &o.Since)
	if c.Reading() {
		wire.Bytes(c, &o.raw)
	} else {
		wire.Bytes(c, new(o.Raw()))
	}
}
