package wire

import (
	"encoding/binary"
	"time"

	"github.com/cockroachdb/errors"
)

// Coder writes values to a buffer or reads them from one. After the first
// failed read every later read yields zero, so callers check Err once.
type Coder struct {
	buf     []byte
	reading bool
	err     error
}

// Writer returns a Coder that appends to buf.
func Writer(buf []byte) *Coder { return &Coder{buf: buf} }

// Reader returns a Coder that reads buf. What it reads never aliases buf.
func Reader(buf []byte) *Coder { return &Coder{buf: buf, reading: true} }

// Reading reports whether the Coder fills values in.
func (c *Coder) Reading() bool { return c.reading }

// Buffer returns what has been written, or what is still unread.
func (c *Coder) Buffer() []byte { return c.buf }

// Err returns the first failure.
func (c *Coder) Err() error { return c.err }

// Finish returns the first failure, or an error if a reader has bytes left.
func (c *Coder) Finish() error {
	if c.err == nil && c.reading && len(c.buf) > 0 {
		return errors.Newf("%d bytes follow the last field", len(c.buf))
	}
	return c.err
}

// Fail records err unless an earlier failure is recorded.
func (c *Coder) Fail(err error) {
	if c.err == nil {
		c.err = err
		c.buf = nil
	}
}

// Uint codes an unsigned varint.
func Uint[T ~uint8 | ~uint32 | ~uint64](c *Coder, v *T) {
	if !c.reading {
		c.buf = binary.AppendUvarint(c.buf, uint64(*v))
		return
	}
	x, n := binary.Uvarint(c.buf)
	if n <= 0 || uint64(T(x)) != x {
		c.Fail(errors.New("a number is cut short or too large"))
		*v = 0
		return
	}
	*v = T(x)
	c.buf = c.buf[n:]
}

// Int codes a signed varint. It maps 0, -1, 1, -2 to 0, 1, 2, 3, so that small negative numbers are short too.
func Int[T ~int | ~int32 | ~int64](c *Coder, v *T) {
	zigzag := uint64(*v)<<1 ^ uint64(int64(*v)>>63)
	Uint(c, &zigzag)
	if c.reading {
		*v = T(int64(zigzag>>1) ^ -int64(zigzag&1))
	}
}

// Enum codes a value that must lie in first..last.
func Enum[T ~uint8](c *Coder, v *T, first, last T) {
	Uint(c, v)
	if c.reading {
		checkEnum(c, *v, first, last)
	}
}

func checkEnum[T ~uint8](c *Coder, v, first, last T) {
	if v < first || v > last {
		c.Fail(errors.Newf("%d is not a known %T", uint8(v), v))
	}
}

// Bool codes one byte.
func Bool(c *Coder, v *bool) {
	var x uint8
	if *v {
		x = 1
	}
	Enum(c, &x, 0, 1)
	if c.reading {
		*v = x == 1
	}
}

// Time codes microseconds since the Unix epoch, and reads them as UTC.
func Time(c *Coder, v *time.Time) {
	micros := v.UnixMicro()
	Int(c, &micros)
	if c.reading {
		*v = time.UnixMicro(micros).UTC()
	}
}

// String codes a length and the text.
func String[T ~string](c *Coder, v *T) {
	n := c.length(len(*v))
	if !c.reading {
		c.buf = append(c.buf, *v...)
		return
	}
	*v = T(c.buf[:n])
	c.buf = c.buf[n:]
}

// Bytes codes a length and the bytes. Empty reads as nil.
func Bytes(c *Coder, v *[]byte) {
	n := c.length(len(*v))
	if !c.reading {
		c.buf = append(c.buf, *v...)
		return
	}
	*v = append([]byte(nil), c.buf[:n]...)
	c.buf = c.buf[n:]
}

// List codes a count and each element. Empty reads as nil. The list grows as
// elements are read, so a false count allocates nothing.
func List[T any](c *Coder, v *[]T, element func(*Coder, *T)) {
	n := c.length(len(*v))
	if c.reading {
		*v = nil
	}
	for i := 0; i < n && c.err == nil; i++ {
		if c.reading {
			var zero T
			*v = append(*v, zero)
		}
		element(c, &(*v)[i])
	}
}

// length codes a count of things that each take at least one byte.
func (c *Coder) length(n int) int {
	x := uint64(n)
	Uint(c, &x)
	if c.reading && x > uint64(len(c.buf)) {
		c.Fail(errors.Newf("a length of %d exceeds the %d bytes that are left", x, len(c.buf)))
		return 0
	}
	return int(x)
}
