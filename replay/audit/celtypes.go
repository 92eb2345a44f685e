package audit

import (
	"reflect"

	"github.com/cockroachdb/errors"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// object is a value of an objectType, in the form that the CEL library evaluates.
type object struct {
	of    *objectType
	value any
}

func objectsOf[Item any](of *objectType, items []Item) []object {
	objects := make([]object, len(items))
	for i := range items {
		objects[i] = object{of: of, value: &items[i]}
	}
	return objects
}

func (o object) Type() ref.Type { return o.of.Type }

func (o object) Value() any { return o.value }

// Equal is never asked, since a rule that compares whole objects is refused.
func (o object) Equal(ref.Val) ref.Val { return types.NoSuchOverloadErr() }

func (o object) ConvertToNative(to reflect.Type) (any, error) {
	return nil, errors.Newf("%s cannot become a %s", o.of.TypeName(), to)
}

func (o object) ConvertToType(to ref.Type) ref.Val {
	if to == types.TypeType {
		return o.of.Type
	}
	return types.NewErr("%s cannot become a %s", o.of.TypeName(), to.TypeName())
}

// Get returns a field. The library calls it where an optional value hides the type, as in neighbours[?0].name.
func (o object) Get(name ref.Val) ref.Val {
	text, _ := name.Value().(string)
	f := o.of.field(text)
	if f == nil {
		return types.NewErr("no such field: %v", name)
	}
	return types.DefaultTypeAdapter.NativeToValue(f.get(o.value))
}

// IsSet answers has(): a field is set unless it is empty, zero or false.
func (o object) IsSet(name ref.Val) ref.Val {
	value := o.Get(name)
	if zeroer, ok := value.(traits.Zeroer); ok {
		return types.Bool(!zeroer.IsZeroValue())
	}
	return value
}

// provider adds objectTypes to the types that the CEL library knows.
type provider struct{ types.Provider }

// typeNamed returns nil if no objectType has the name.
func typeNamed(name string) *objectType {
	for _, t := range objectTypes {
		if t.TypeName() == name {
			return t
		}
	}
	return nil
}

func (p provider) FindStructType(name string) (*types.Type, bool) {
	if t := typeNamed(name); t != nil {
		return types.NewTypeTypeWithParam(t.Type), true
	}
	return p.Provider.FindStructType(name)
}

func (p provider) FindStructFieldType(typeName, name string) (*types.FieldType, bool) {
	t := typeNamed(typeName)
	if t == nil {
		return p.Provider.FindStructFieldType(typeName, name)
	}
	f := t.field(name)
	if f == nil {
		return nil, false
	}
	return &types.FieldType{
		Type:    f.celType,
		IsSet:   func(value any) bool { return object{of: t, value: value}.IsSet(types.String(name)) == types.True },
		GetFrom: func(value any) (any, error) { return f.get(value), nil },
	}, true
}
