package manifest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/cockroachdb/errors"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/berth-scheduler/berth/eventlog/quantity"
	"github.com/berth-scheduler/berth/eventlog/text"
)

// document is a value of the input that should be a Kubernetes object or a list of them.
type document struct {
	text.Document
	file string
	// optional says that the file was only found in a folder, so it may hold something other than manifests.
	optional bool
}

func (d *document) place() place { return place{file: d.file, line: d.Line} }

// itemKind reports whether the document is a list. The kind is empty for a list that may hold objects of any kind.
func (d *document) itemKind() (kind string, isList bool) {
	kind, endsInList := strings.CutSuffix(d.Kind, "List")
	if d.IsArray || endsInList && kind == "" {
		return "", true
	}
	return kind, endsInList && (d.Items != nil || infoOf(kind).name != "")
}

// decoded is what a document turned out to be: an object, something to skip, or a mistake.
type decoded struct {
	entry *entry
	notes []string
	err   error
}

// decode takes any document but a list that has items.
func (d *document) decode() decoded {
	data, err := d.JSON()
	if err != nil {
		return decoded{err: errors.Wrapf(err, "%s", d.file)}
	}
	_, isList := d.itemKind()
	typeMeta := metav1.TypeMeta{APIVersion: d.APIVersion, Kind: d.Kind}
	hasType := typeMeta != metav1.TypeMeta{}
	switch {
	case d.IsArray || string(data) == "{}":
		return decoded{}
	case isList:
		return decoded{err: d.checkEmptyList(data)}
	case !hasType && d.optional:
		return decoded{notes: []string{"skipped: not a Kubernetes manifest"}}
	case !hasType:
		return decoded{err: errors.Newf("%s: not a Kubernetes manifest: it has no apiVersion and no kind", d.place())}
	}
	info, err := classify(typeMeta)
	switch {
	case err != nil:
		return decoded{err: errors.Wrapf(err, "%s", d.place())}
	case info.name == "":
		return decoded{notes: []string{skipNote(typeMeta)}}
	}
	result := d.decodeObject(data, info)
	if result.err != nil && isOnlyRecorded(info.name) {
		return decoded{notes: []string{fmt.Sprintf("skipped %s, which changes no answer: %v", info.name, result.err)}}
	}
	return result
}

// checkEmptyList refuses a list that only seems empty, because "items" is misspelled or has the wrong type.
func (d *document) checkEmptyList(data []byte) error {
	decode := func(data []byte) error { return decodeStrictly(data, &metav1.List{}) }
	if err := decode(data); err != nil {
		return d.locate(d.Kind, err, decode)
	}
	return nil
}

func (d *document) decodeObject(data []byte, info kindInfo) decoded {
	e := &entry{object: info.empty(), kind: info.name, place: d.place()}
	quickToParse := func(data []byte) []byte { return quantity.ShortenJSON(data, reflect.TypeOf(e.object)) }
	unknown, err := kjson.UnmarshalStrict(quickToParse(data), e.object)
	if err != nil {
		// JSON may have 1.0 where a whole number belongs, which kubectl sends as 1.
		tree, _ := d.Tree()
		converted, convertErr := tree.JSON()
		if convertErr == nil {
			e.object = info.empty()
			unknown, err = kjson.UnmarshalStrict(quickToParse(converted), e.object)
		}
	}
	if err != nil {
		return decoded{err: d.locate(info.name, err, func(data []byte) error {
			return kjson.UnmarshalCaseSensitivePreserveInts(quickToParse(data), info.empty())
		})}
	}
	e.object = quantity.ClampAll(e.object)
	wasStored := e.object.GetResourceVersion() != "" || !e.object.GetCreationTimestamp().Time.IsZero()
	e.fromServer = wasStored && e.object.GetUID() != ""
	if len(unknown) > 0 && !e.fromServer {
		return decoded{err: d.locate(info.name, unknown[0], func(data []byte) error { return decodeStrictly(quickToParse(data), info.empty()) })}
	}
	result := decoded{entry: e}
	// A server of another version has fields that are unknown here, and its dump must still be readable.
	for _, err := range unknown {
		result.notes = append(result.notes, info.name+": ignored "+err.Error())
	}
	if _, ok := e.object.(*policyv1.PodDisruptionBudget); ok {
		var budget struct {
			Status struct{ DisruptionsAllowed *int32 }
		}
		err := json.Unmarshal(data, &budget)
		e.hasStatus = err == nil && budget.Status.DisruptionsAllowed != nil
	}
	return result
}

func decodeStrictly[T any](data []byte, into T) error {
	unknown, err := kjson.UnmarshalStrict(data, into)
	if err == nil && len(unknown) > 0 {
		return unknown[0]
	}
	return err
}
