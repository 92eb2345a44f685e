package manifest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/eventlog/text"
)

// fragment is one value of a document, with the JSON that would stand on either side of it if all other values were gone.
type fragment struct {
	text.Field
	path          string
	before, after string
}

// locate gives a decoding error its line and its field. Decoders do not say where a bad quantity or time is, so it cuts
// the document down to the one value that decode still refuses.
func (d *document) locate(kind string, cause error, decode func([]byte) error) error {
	tree, _ := d.Tree() // It is whole even if a key is repeated.
	name := tree.Child("metadata").Child("name").Text()
	if name != "" {
		kind += " " + name
	}
	found, cause := narrow(fragment{Field: tree}, cause, decode)
	at := place{file: d.file, line: found.Line}
	if found.path == "" {
		return errors.Wrapf(cause, "%s: %s", at, kind)
	}
	err := errors.Wrapf(reword(cause, found.Field), "%s: %s: %s", at, kind, strings.TrimPrefix(found.path, "."))
	if strings.HasPrefix(cause.Error(), "unknown field") && movedDeviceField.MatchString(found.path) {
		return errors.WithHint(err, "In resource.k8s.io/v1beta1 a device's fields are under `basic`, and a request's are beside its name. "+
			"In later versions a device's are beside its name, and a request's are under `exactly`.")
	}
	return err
}

var movedDeviceField = regexp.MustCompile(`\.devices(\.requests)?\[\d+\]\.\w+$`)

// narrow returns the innermost part of a refused fragment that is refused by itself, and the error for that part.
func narrow(whole fragment, cause error, decode func([]byte) error) (fragment, error) {
	empty := "{}"
	if whole.IsList() {
		empty = "[]"
	}
	if decode([]byte(whole.before+empty+whole.after)) != nil {
		return whole, cause // The fault does not lie in its content.
	}
	for child := range whole.Children() {
		part := whole.part(child)
		value, err := part.JSON()
		if err != nil {
			continue
		}
		if err := decode([]byte(part.before + string(value) + part.after)); err != nil {
			return narrow(part, err, decode)
		}
	}
	return whole, cause
}

func (f fragment) part(child text.Field) fragment {
	if f.IsList() {
		return fragment{Field: child, path: f.path + "[" + child.Key + "]", before: f.before + "[", after: "]" + f.after}
	}
	key, _ := json.Marshal(child.Key) // A string always marshals.
	return fragment{Field: child, path: f.path + "." + child.Key, before: f.before + "{" + string(key) + ":", after: "}" + f.after}
}

var typeMismatch = regexp.MustCompile(`^json: cannot unmarshal .* of type (\S+)$`)

// reword puts a decoder's complaint in the terms of the file, not of Go.
func reword(cause error, value text.Field) error {
	if strings.HasPrefix(cause.Error(), "unknown field") {
		return errors.WithHint(errors.New("unknown field"), "Check its spelling, its case and its indentation.")
	}
	found := value.Text()
	isScalar := false
	switch {
	case value.IsList():
		found = "a list"
	case value.IsMapping():
		found = "a mapping"
	default:
		isScalar = true
	}
	if errors.IsAny(cause, resource.ErrFormatWrong, resource.ErrSuffix, resource.ErrNumeric) {
		return errors.WithHint(errors.Newf("%q is not a quantity", found), "Quantities look like 2, 500m, 1.5 or 4Gi.")
	}
	match := typeMismatch.FindStringSubmatch(cause.Error())
	if match == nil {
		return cause
	}
	if isScalar && value.IsQuoted() {
		found = fmt.Sprintf("the text %q", found)
	}
	goType := match[1]
	switch {
	case goType == "string" && isScalar:
		return errors.WithHintf(errors.Newf("%s is not read as text", found), "Put it in quotes: %q.", found)
	case goType == "string":
		return errors.Newf("expected text, found %s", found)
	case goType == "bool":
		return errors.Newf("expected true or false, found %s", found)
	case strings.HasPrefix(goType, "int"):
		return errors.Newf("expected a whole number (%s), found %s", goType, found)
	case strings.HasPrefix(goType, "[]"):
		return errors.Newf("expected a list, found %s", found)
	case strings.HasPrefix(goType, "map["):
		return errors.Newf("expected a mapping, found %s", found)
	default:
		return errors.Newf("expected a %s, found %s", goType[strings.LastIndex(goType, ".")+1:], found)
	}
}
