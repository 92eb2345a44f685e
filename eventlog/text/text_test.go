package text_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/berth-scheduler/berth/eventlog/text"
)

func TestDecodeGivesPlainUTF8(t *testing.T) {
	const want = "name: café 🚢\nb: 1\n"
	windows := strings.ReplaceAll(want, "\n", "\r\n")
	inputs := []string{want, windows, "\uFEFF" + windows, strings.ReplaceAll(want, "\n", "\r"), "name: café 🚢\n\uFEFFb: 1\n"}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
		if err != nil {
			t.Fatal(err)
		}
		inputs = append(inputs, encoded)
	}
	for _, input := range inputs {
		if got, err := text.Decode([]byte(input)); err != nil || string(got) != want {
			t.Errorf("Decode(%q) = %q, %v", input, got, err)
		}
	}
}

func TestDecodeNamesTheLineThatItRefuses(t *testing.T) {
	for input, want := range map[string]string{
		"a\nb: caf\xe9\n":               "line 2: the text is neither UTF-8 nor UTF-16",
		"ab\n\n\x00":                    "line 3: a NUL byte",
		"a\x00:\x00":                    "UTF-16 with a byte order mark",
		"\xff\xfe\x00\x00a\x00\x00\x00": "line 1: a NUL byte",
	} {
		if _, err := text.Decode([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Decode(%q) = %v, want %q", input, err, want)
		}
	}
}

func TestSafe(t *testing.T) {
	for input, want := range map[string]string{
		`café "日本" \`:           `café "日本" \`,
		"a\x1b[2Jb\n\t":         `a\x1b[2Jb\n\t`,
		"\u202egpj\u2066\u009b": `\u202egpj\u2066\u009b`,
		"a\x9b\x7f":             `a\x9b\x7f`,
	} {
		if got := text.Safe(input); got != want {
			t.Errorf("Safe(%q) = %s, want %s", input, got, want)
		}
	}
}
