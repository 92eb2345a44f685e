package text

import (
	"bytes"
	"unicode/utf8"

	"github.com/cockroachdb/errors"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns UTF-8, or UTF-16 with a byte order mark, into UTF-8 with LF line ends.
// Anything else is an error that names the line.
func Decode(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	data = replace(data, "\r\n", "\n")
	data = replace(data, "\r", "\n")
	data = replace(data, "\n\uFEFF", "\n") // Joining files leaves byte order marks at the start of lines.
	if before, _, found := bytes.Cut(data, []byte{0}); found {
		return nil, notText(before, "a NUL byte, so the text is neither UTF-8 nor UTF-16 with a byte order mark")
	}
	if !utf8.Valid(data) {
		before, _, _ := transform.Bytes(encoding.UTF8Validator, data)
		return nil, notText(before, "the text is neither UTF-8 nor UTF-16")
	}
	return data, nil
}

// replace copies the data only if there is something to replace.
func replace(data []byte, from, to string) []byte {
	if !bytes.Contains(data, []byte(from)) {
		return data
	}
	return bytes.ReplaceAll(data, []byte(from), []byte(to))
}

func notText(before []byte, cause string) error {
	return errors.WithHint(errors.Newf("line %d: %s", 1+countLines(before), cause), "Save the file as UTF-8.")
}

func countLines(data []byte) int { return bytes.Count(data, []byte("\n")) }
