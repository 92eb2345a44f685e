package text

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cockroachdb/errors"
)

const byteOrderMark = "\uFEFF"

// Decode turns UTF-8 or UTF-16, with or without a byte order mark, into UTF-8
// with LF line ends. Any other encoding is an error that names the line. The
// result may share memory with data, which is never changed.
func Decode(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")) {
		return nil, refuse(nil, "the text is UTF-32")
	}
	if order, ok := utf16Order(data); ok {
		var err error
		if data, err = fromUTF16(data, order); err != nil {
			return nil, err
		}
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	data = replace(data, "\r\n", "\n")
	data = replace(data, "\r", "\n")
	// Joining files leaves a mark at the start of a line.
	data = replace(data, "\n"+byteOrderMark, "\n")
	if at := bytes.IndexByte(data, 0); at >= 0 {
		return nil, refuse(data[:at], "a NUL byte, so this is not text")
	}
	if !utf8.Valid(data) {
		return nil, refuse(validPrefix(data), "the text is neither UTF-8 nor UTF-16")
	}
	return data, nil
}

// utf16Order recognises UTF-16 by its mark, or by the zero half of a first character in ASCII.
func utf16Order(data []byte) (binary.ByteOrder, bool) {
	switch {
	case len(data) < 2:
		return nil, false
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian, true
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return binary.BigEndian, true
	}
	return nil, false
}

func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	out := make([]byte, 0, len(data)/2)
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if data = data[2:]; len(data) < 2 {
				return nil, refuse(out, "the UTF-16 text ends inside a character")
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == utf8.RuneError {
				return nil, refuse(out, "a broken UTF-16 surrogate pair")
			}
		}
		out = utf8.AppendRune(out, r)
	}
	if len(data) > 0 {
		return nil, refuse(out, "the UTF-16 text ends inside a character")
	}
	return out, nil
}

// replace copies only when there is something to replace.
func replace(data []byte, from, to string) []byte {
	if !bytes.Contains(data, []byte(from)) {
		return data
	}
	return bytes.ReplaceAll(data, []byte(from), []byte(to))
}

func validPrefix(data []byte) []byte {
	at := 0
	for {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size <= 1 {
			return data[:at]
		}
		at += size
	}
}

func refuse(before []byte, cause string) error {
	line := bytes.Count(before, []byte("\n")) + 1
	return errors.WithHint(errors.Newf("line %d: %s", line, cause), "Save the file as UTF-8.")
}
