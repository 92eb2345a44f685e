package wire

import "github.com/cockroachdb/errors"

// tailBit is spare in every enumeration that can announce a tail. With it the value still takes one byte.
const tailBit = 1 << 6

// Tail codes the fields that a type gained after its first release.
//
// A value whose added fields are all zero has no tail, and so keeps the bytes that it always had. Any other sets a
// spare bit in one of its enumerations, and ends with a count and that many of the added fields, in the order in which
// they were added. Zero values after the last field that is set are left out.
//
//	tail := wire.NewTail(e.Release != "")
//	wire.EnumWithTail(c, &e.Mode, ModeLive, ModeSimulated, &tail)
//	... the other original fields ...
//	if tail.Next(c) {
//		wire.String(c, &e.Release)
//	}
type Tail struct {
	known   uint8 // the number of added fields that this program has
	count   uint8 // the number of them that are stored
	coded   uint8 // the number of calls of Next so far
	present bool
}

// NewTail takes, for each added field in order, whether it is set. A reader passes the same for its empty value.
func NewTail(set ...bool) Tail {
	tail := Tail{known: uint8(len(set))}
	for i, isSet := range set {
		if isSet {
			tail.count = uint8(i + 1)
			tail.present = true
		}
	}
	return tail
}

// EnumWithTail is Enum for the enumeration that announces the tail.
func EnumWithTail[T ~uint8](c *Coder, v *T, first, last T, tail *Tail) {
	stored := *v
	if tail.present {
		stored |= tailBit
	}
	Uint(c, &stored)
	if !c.reading {
		return
	}
	tail.present = stored&tailBit != 0
	*v = stored &^ tailBit
	checkEnum(c, *v, first, last)
}

// Next reports whether the next added field is stored. Call it once for each, after the original fields.
func (t *Tail) Next(c *Coder) bool {
	if !t.present {
		return false
	}
	if t.coded == 0 {
		Uint(c, &t.count)
		if t.count == 0 || t.count > t.known {
			c.Fail(errors.Newf("a tail has %d fields, where 1 to %d are known", t.count, t.known))
		}
	}
	t.coded++
	return t.coded <= t.count
}
