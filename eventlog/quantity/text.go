package quantity

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/api/resource"
)

// maxDigits is the most digits that are parsed. Those after them lie far below the 1n to which a quantity is rounded.
const maxDigits = 2 * maxExponent

// syntax splits a quantity into its sign, its whole digits, its fraction, and an exponent or a unit.
var syntax = regexp.MustCompile(`^([+-]?)([0-9]*)\.?([0-9]*)(?:[eE]([+-]?[0-9]+)|([numkMGTPE]|[KMGTPE]i)?)$`)

// Parse is resource.ParseQuantity and then Clamp. The parser alone takes hours over "1e-999999999".
func Parse(text string) (resource.Quantity, error) {
	q, err := resource.ParseQuantity(shorten(text))
	return Clamp(q), errors.WithStack(err)
}

// shorten returns text that is quick to parse, and that gives the same quantity once it is clamped.
func shorten(text string) string {
	parts := syntax.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	sign := parts[1]
	whole := parts[2]
	fraction := parts[3]
	unit := parts[5]
	// An exponent that is out of range becomes the nearest one that is not.
	exponent, _ := strconv.ParseInt(cmp.Or(parts[4], "0"), 10, 32)
	if len(text) <= maxDigits && -maxExponent <= exponent && exponent <= maxExponent {
		return text
	}

	// The number is 0.digits times ten to the power of magnitude, in the unit.
	digits := strings.TrimLeft(whole+fraction, "0")
	magnitude := int64(len(digits)-len(fraction)) + exponent
	digits = strings.TrimRight(digits, "0")
	if digits == "" {
		return "0"
	}
	if len(digits) > maxDigits {
		digits = digits[:maxDigits] + "1" // The digits that are cut would have made the number round up.
	}
	// No unit brings a number from beyond these magnitudes back between 1n and the largest quantity.
	const margin = 30
	magnitude = min(max(magnitude, -margin), maxExponent+margin)
	if unit == "" {
		return sign + "0." + digits + "e" + strconv.FormatInt(magnitude, 10)
	}
	if magnitude <= 0 {
		return sign + "0." + strings.Repeat("0", int(-magnitude)) + digits + unit
	}
	digits += strings.Repeat("0", int(magnitude))
	return sign + digits[:magnitude] + "." + digits[magnitude:] + unit
}

// ShortenJSON returns a document that is quick to decode into a value of this type: its quantities with
// extreme exponents or very many digits are rewritten. Every other byte stays, and so does every line.
func ShortenJSON(document []byte, into reflect.Type) []byte {
	if !mayBeSlow(document) {
		return document
	}
	s := &shortener{document: document, decoder: json.NewDecoder(bytes.NewReader(document))}
	// The caller's own decoding reports a document that is not valid, before it parses any quantity.
	_ = s.value(into)
	return append(s.result, document[s.copied:]...)
}

// mayBeSlow looks for three digits after an "e", or a very long run of digits.
func mayBeSlow(document []byte) bool {
	digits := 0
	for i, b := range document {
		if b < '0' || b > '9' {
			digits = 0
			continue
		}
		digits++
		if digits > maxDigits/2 || digits == 3 && endsInExponentMark(document[:i+1-digits]) {
			return true
		}
	}
	return false
}

// endsInExponentMark reports whether text ends in the start of a JSON value, a number, an "e" and perhaps a sign.
// Hashes and UIDs often have an "e" between digits, but seldom nothing else before it.
func endsInExponentMark(text []byte) bool {
	text = bytes.TrimRight(text, "+-")
	if !bytes.HasSuffix(text, []byte("e")) && !bytes.HasSuffix(text, []byte("E")) {
		return false
	}
	text = bytes.TrimRight(text[:len(text)-1], "0123456789.+-")
	if len(text) == 0 {
		return true
	}
	last := text[len(text)-1]
	return (last < 'a' || last > 'z') && (last < 'A' || last > 'Z')
}

// shortener reads a document beside the type that it will be decoded into.
type shortener struct {
	document []byte
	decoder  *json.Decoder
	result   []byte
	copied   int // how much of the document the result stands for
}

// value reads one value. Its type is nil if it belongs to no field.
func (s *shortener) value(t reflect.Type) error {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == nil || t == quantityType || visitorOf(t) == nil {
		return s.leaf(t == quantityType)
	}
	token, err := s.decoder.Token()
	if err != nil {
		return errors.WithStack(err)
	}
	opening, nested := token.(json.Delim)
	if !nested {
		return nil
	}
	for s.decoder.More() {
		var name string
		if opening == '{' {
			token, err = s.decoder.Token()
			if err != nil {
				return errors.WithStack(err)
			}
			name, _ = token.(string)
		}
		if err := s.value(memberType(t, name)); err != nil {
			return err
		}
	}
	_, err = s.decoder.Token()
	return errors.WithStack(err)
}

func (s *shortener) leaf(isQuantity bool) error {
	var raw json.RawMessage
	if err := s.decoder.Decode(&raw); err != nil {
		return errors.WithStack(err)
	}
	if !isQuantity {
		return nil
	}
	// This is how a quantity reads JSON: it knows no escapes.
	text := strings.TrimSpace(strings.Trim(string(raw), `"`))
	if short := shorten(text); short != text {
		end := int(s.decoder.InputOffset())
		s.result = append(s.result, s.document[s.copied:end-len(raw)]...)
		s.result = append(s.result, strconv.Quote(short)...)
		s.copied = end
	}
	return nil
}

// memberType returns the type of a list's or a map's elements, or of a struct's field, or nil.
func memberType(t reflect.Type, name string) reflect.Type {
	if t.Kind() != reflect.Struct {
		return t.Elem()
	}
	for field := range t.Fields() {
		tagged, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if tagged == "" && field.Anonymous && field.Type.Kind() == reflect.Struct {
			if inlined := memberType(field.Type, name); inlined != nil {
				return inlined
			}
		} else if tagged == name {
			return field.Type
		}
	}
	return nil
}
