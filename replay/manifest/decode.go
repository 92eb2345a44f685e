package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/cockroachdb/errors"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/berth-scheduler/berth/eventlog/quantity"
)

var errNoManifest = errors.New("not a Kubernetes manifest: it has no apiVersion and no kind")

// decoded is what a document turned out to be: an object, a list, something to skip, or a mistake.
type decoded struct {
	place   place
	entry   *entry
	items   []document
	remarks []string
	err     error
}

// envelope is the part of a document that says what it is.
type envelope struct {
	metav1.TypeMeta
	Items []json.RawMessage `json:"items"`
}

func (d *document) decode() decoded {
	if string(d.json) == "{}" {
		return decoded{}
	}
	var head envelope
	if d.json[0] == '[' {
		err := json.Unmarshal(d.json, &head.Items)
		return decoded{items: d.parts(head.Items, d.tree), err: errors.Wrapf(err, "%s", d.place)}
	}
	// A field of the wrong type is left empty here, and is reported by whichever step needs it.
	_ = kjson.UnmarshalCaseSensitivePreserveInts(d.json, &head)
	head.Kind, head.APIVersion = cmp.Or(head.Kind, d.implied.Kind), cmp.Or(head.APIVersion, d.implied.APIVersion)
	if head.TypeMeta == (metav1.TypeMeta{}) {
		return decoded{err: errors.Wrapf(errNoManifest, "%s", d.place)}
	}
	if item, ok := strings.CutSuffix(head.Kind, "List"); ok && (item == "" || head.Items != nil || infoOf(item).name != "") {
		return d.decodeList(head, item)
	}
	info, err := classify(head.TypeMeta)
	switch {
	case err != nil:
		return decoded{err: errors.Wrapf(err, "%s", d.place)}
	case info.name == "":
		return decoded{remarks: []string{skipRemark(head.TypeMeta)}}
	}
	result := d.decodeObject(info)
	if result.err != nil && shapesNothing(info.name) {
		return decoded{remarks: []string{fmt.Sprintf("skipped %s, which changes no answer: %v", info.name, result.err)}}
	}
	return result
}

func (d *document) decodeList(head envelope, itemKind string) decoded {
	if len(head.Items) == 0 {
		check := func(data []byte) error { return strictly(data, &metav1.List{}) }
		if err := check(d.json); err != nil {
			return decoded{err: d.blame(head.Kind, err, check)}
		}
	}
	items := d.parts(head.Items, child(d.tree, "items"))
	if itemKind != "" {
		for i := range items {
			items[i].implied = metav1.TypeMeta{Kind: itemKind, APIVersion: head.APIVersion}
		}
	}
	return decoded{items: items}
}

func (d *document) decodeObject(info kindInfo) decoded {
	e := &entry{object: info.empty(), kind: info.name, place: d.place}
	quickToParse := func(data []byte) []byte { return quantity.ShortenJSON(data, reflect.TypeOf(e.object)) }
	unknown, err := kjson.UnmarshalStrict(quickToParse(d.json), e.object)
	if err != nil {
		e.object = info.empty()
		unknown, err = kjson.UnmarshalStrict(quickToParse(d.normalized()), e.object)
	}
	if err != nil {
		return decoded{err: d.blame(info.name, err, func(data []byte) error {
			return kjson.UnmarshalCaseSensitivePreserveInts(quickToParse(data), info.empty())
		})}
	}
	e.object = quantity.ClampAll(e.object)
	e.served = e.object.GetUID() != "" && (e.object.GetResourceVersion() != "" || !e.object.GetCreationTimestamp().Time.IsZero())
	if len(unknown) > 0 && !e.served {
		return decoded{err: d.blame(info.name, unknown[0], func(data []byte) error { return strictly(quickToParse(data), info.empty()) })}
	}
	result := decoded{entry: e}
	// A server of another version has fields that are unknown here, and its dump must still be readable.
	for _, err := range unknown {
		result.remarks = append(result.remarks, info.name+": ignored "+err.Error())
	}
	if _, ok := e.object.(*policyv1.PodDisruptionBudget); ok {
		var budget struct {
			Status struct{ DisruptionsAllowed *int32 }
		}
		e.stated = json.Unmarshal(d.json, &budget) == nil && budget.Status.DisruptionsAllowed != nil
	}
	return result
}

func strictly[T any](data []byte, into T) error {
	unknown, err := kjson.UnmarshalStrict(data, into)
	if err == nil && len(unknown) > 0 {
		return unknown[0]
	}
	return err
}
