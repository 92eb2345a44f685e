package manifest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"

	"github.com/berth-scheduler/berth/eventlog"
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
	// At most one of these is set.
	entry          *entry
	autoscaler     *autoscaler
	customWorkload *entry

	// isForeign says that the document is no manifest at all.
	isForeign bool
	notes     []string
	err       error
}

// decode takes any document but a list that has items.
func (d *document) decode() decoded {
	data, err := d.JSON()
	if err != nil {
		return decoded{err: errors.Wrapf(err, "%s", d.file)}
	}
	_, isList := d.itemKind()
	switch {
	case string(data) == "{}" || isList && d.optional && d.APIVersion == "":
		return decoded{isForeign: true}
	case isList:
		return decoded{notes: []string{"the list is empty"}, err: d.checkEmptyList(data)}
	case d.APIVersion == "" || d.Kind == "":
		return d.decodeUntyped(data)
	}
	info, err := classify(metav1.TypeMeta{APIVersion: d.APIVersion, Kind: d.Kind})
	switch {
	case err != nil:
		return decoded{err: errors.Wrapf(err, "%s", d.place())}
	case info.name == "":
		return d.decodeOther(data)
	}
	result := d.decodeObject(data, info)
	if result.err != nil && isOnlyRecorded(info.name) {
		return decoded{notes: []string{fmt.Sprintf("skipped %s, which changes no answer: %v", info.name, result.err)}}
	}
	return result
}

// checkEmptyList refuses a list that only seems empty, because "items" is misspelled or has the wrong type.
func (d *document) checkEmptyList(data []byte) error {
	if d.IsArray {
		return nil
	}
	decode := func(data []byte) error {
		unknown, err := kjson.UnmarshalStrict(data, &metav1.List{}, kjson.DisallowUnknownFields)
		return firstError(err, unknown)
	}
	if err := decode(data); err != nil {
		return d.locate(d.Kind, err, decode)
	}
	return nil
}

var errTooLarge = errors.New("the quantity is past the limit of 1e99")

func (d *document) decodeObject(data []byte, info kindInfo) decoded {
	object, unknown, err := info.unmarshal(data)
	if err != nil || len(unknown) > 0 {
		// kubectl sends 1 for 1.0, and only the last of two values for a key. The tree does the same for JSON.
		tree, _ := d.Tree()
		converted, convertErr := tree.JSON()
		if convertErr == nil {
			object, unknown, err = info.unmarshal(converted)
		}
	}
	if err != nil {
		return decoded{err: d.locate(info.name, err, func(data []byte) error {
			_, _, err := info.unmarshal(data)
			return err
		})}
	}
	wasStored := object.GetResourceVersion() != "" || !object.GetCreationTimestamp().Time.IsZero()
	e := &entry{object: quantity.ClampAll(object), kind: info.name, place: d.place(), fromServer: wasStored && object.GetUID() != ""}
	if len(unknown) > 0 && !e.fromServer {
		return decoded{err: d.locate(info.name, unknown[0], func(data []byte) error {
			_, unknown, err := info.unmarshal(data)
			return firstError(err, unknown)
		})}
	}
	if e.object != object && !e.fromServer {
		e.pastLimit = d.locate(info.name, errTooLarge, info.checkQuantities)
	}
	var result decoded
	// A server of another version has fields that are unknown here, and its dump must still be readable.
	for _, err := range unknown {
		result.notes = append(result.notes, info.name+": ignored "+err.Error())
	}
	if info.isOlder {
		e.object, err = toCurrentVersion(e.object)
		if err != nil {
			return decoded{err: errors.Wrapf(err, "%s", e)}
		}
		e.object.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(info.apiVersion, info.name))
		if isRemoved(d.APIVersion) {
			result.notes = append(result.notes, fmt.Sprintf("read %s as %s; Kubernetes no longer serves it as %s", info.name, info.apiVersion, d.APIVersion))
		}
	}
	switch o := e.object.(type) {
	case *autoscalingv2.HorizontalPodAutoscaler:
		result.autoscaler, result.err = newAutoscaler(e, o)
		return result
	case *policyv1.PodDisruptionBudget:
		e.hasStatus = statesStatus(data, e.fromServer)
	}
	result.entry = e
	return result
}

// unmarshal also returns the fields that the kind lacks, and the keys that are repeated.
func (info kindInfo) unmarshal(data []byte) (object eventlog.Object, unknown []error, err error) {
	object = info.empty()
	unknown, err = kjson.UnmarshalStrict(quantity.ShortenJSON(data, reflect.TypeOf(object)), object)
	if info.isOlder {
		unknown = slices.DeleteFunc(unknown, isDroppedField)
	}
	return object, unknown, err
}

func (info kindInfo) checkQuantities(data []byte) error {
	object, _, err := info.unmarshal(data)
	if err == nil && quantity.ClampAll(object) != object {
		return errTooLarge
	}
	return err
}

func firstError(err error, others []error) error {
	if err == nil && len(others) > 0 {
		return others[0]
	}
	return err
}
