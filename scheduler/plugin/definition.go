package plugin

import (
	"reflect"

	"github.com/cockroachdb/errors"
	strictjson "sigs.k8s.io/json"
)

// Definition describes a plugin to a program. Start from Define.
type Definition struct {
	Name string
	// Annotations are the annotation keys that Filter and Score read. They are written to the log, on every kind of object.
	Annotations []string
	// Weight multiplies the scores unless a profile gives another. Zero means 1.
	Weight int32
	// Optional keeps the plugin out of the profiles that do not enable it.
	Optional bool

	typ   reflect.Type
	build func(args []byte) (any, error)
}

// Define describes the plugin P, whose methods say at which extension points it runs.
//
// build gets the plugin's args from a profile's pluginConfig, decoded strictly, or the zero Args.
// It is called many times, also by commands that only read a log, so it must do no I/O and must
// return a new instance each time. The args are written to the log, and so are no place for a secret.
func Define[Args, P any](name string, build func(Args) (P, error)) Definition {
	return Definition{Name: name, typ: reflect.TypeFor[P](), build: func(raw []byte) (any, error) {
		var args Args
		if len(raw) > 0 {
			unknown, err := strictjson.UnmarshalStrict(raw, &args)
			err = errors.Join(append(unknown, err)...)
			if err != nil {
				return nil, errors.Wrap(err, "its args in pluginConfig")
			}
		}
		return build(args)
	}}
}

// Type returns the P that Define was given.
func (d Definition) Type() reflect.Type { return d.typ }

// New builds an instance from args in JSON, as Berth does.
func (d Definition) New(args []byte) (any, error) { return d.build(args) }
