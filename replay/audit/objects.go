package audit

import (
	"bytes"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/journal"
)

// objects is the pods, nodes and namespaces as of some event, in their logged bytes.
//
// It takes over from a projector.State at the start of a stretch. That decodes every version of every object, which
// costs several times as much as the audit itself, while rules need only some parts of the placed pods.
type objects struct {
	moment  store.Moment
	epoch   *eventlog.Epoch
	records map[objectID]*record
	// podParts are those that some rule reads. No other is decoded.
	podParts podPart
}

type objectID struct {
	of  *objectType
	key eventlog.Key
}

type record struct {
	version
	manager string
	// binding is Berth's last decision to bind the pod, unless that is known to have failed.
	binding binding
}

type binding struct {
	decision uint64
	node     string
}

// version is one state of an object. The zero version is that of one that does not exist.
type version struct {
	uid types.UID
	raw []byte
	// node is where a pod is placed. It goes by what the API server showed, since a decision may never be carried out.
	node string
}

func (v version) exists() bool { return v.raw != nil }

var recordedTypes = []*objectType{podType, nodeType, namespaceType}

func objectsAt(state *projector.State, rules []*Rule) (*objects, error) {
	o := &objects{moment: store.MomentOfState(state), records: map[objectID]*record{}}
	o.epoch, _ = state.Epoch()
	for _, rule := range rules {
		for _, r := range rule.reads[podType] {
			o.podParts |= r.field.part
		}
	}
	for _, t := range recordedTypes {
		for object := range state.Objects(t.kind) {
			v, err := versionOf(t, object.UID, object.Raw())
			if err != nil {
				return nil, err
			}
			o.records[objectID{of: t, key: object.Key}] = &record{version: v, manager: object.Manager}
		}
	}
	for pod := range state.Pods() {
		if pod.Placement != nil {
			o.records[objectID{of: podType, key: pod.Key}].binding = binding{decision: pod.Placement.Seq, node: pod.Placement.Node}
		}
	}
	return o, nil
}

func versionOf(t *objectType, uid types.UID, raw []byte) (version, error) {
	v := version{uid: uid, raw: raw}
	if t != podType {
		return v, nil
	}
	peek, err := projector.PeekPod(raw)
	finished := string(peek.Phase) == string(corev1.PodSucceeded) || string(peek.Phase) == string(corev1.PodFailed)
	if !finished {
		v.node = string(peek.NodeName)
	}
	return v, err
}

// apply takes the next event. The change is zero unless the event is about a pod, a node or a namespace.
func (o *objects) apply(e eventlog.Event) (change, error) {
	o.moment = store.MomentOf(e)
	switch body := e.Body.(type) {
	case *eventlog.Observed:
		return o.observe(body)
	case *eventlog.Epoch:
		o.epoch = body
	case *eventlog.Decision:
		pod := o.records[objectID{of: podType, key: body.Pod.Key}]
		if pod != nil && body.Action == eventlog.ActionBind {
			pod.binding = binding{decision: e.Seq, node: body.Node}
		}
	case *eventlog.Outcome:
		if body.Result != eventlog.ResultDone {
			o.forgetBinding(body)
		}
	}
	return change{}, nil
}

func (o *objects) forgetBinding(failure *eventlog.Outcome) {
	pod := o.records[objectID{of: podType, key: failure.Pod}]
	if pod != nil && pod.binding.decision == failure.Decision {
		pod.binding = binding{}
	}
}

func (o *objects) observe(observed *eventlog.Observed) (change, error) {
	i := slices.IndexFunc(recordedTypes, func(t *objectType) bool { return t.kind == observed.Kind })
	if i < 0 {
		return change{}, nil
	}
	id := objectID{of: recordedTypes[i], key: observed.Key}
	r := o.records[id]
	isNew := observed.Op == eventlog.OpAdded
	if o.epoch == nil || isNew != (r == nil) || !isNew && r.uid != observed.UID {
		return change{}, errors.Newf("%s %q with UID %q cannot be %s here", observed.Kind, observed.Key, observed.UID, observed.Op)
	}
	if isNew {
		r = &record{}
		o.records[id] = r
	}
	c := change{objectID: id, moment: o.moment, before: r.version, manager: journal.ManagerOfChange(o.epoch.Rules, r.manager, observed)}
	if observed.Op == eventlog.OpDeleted {
		delete(o.records, id)
		return c, nil
	}
	raw, err := observed.Whole(r.raw)
	if err != nil {
		return change{}, err
	}
	c.after, err = versionOf(id.of, observed.UID, raw)
	r.version = c.after
	r.manager = observed.Manager
	if r.binding.node == r.node {
		c.decision = r.binding.decision
	}
	return c, err
}

// find decodes a node or a namespace. It returns nil if there is none.
func (o *objects) find(t *objectType, name string) (eventlog.Object, error) {
	r := o.records[objectID{of: t, key: eventlog.Key{Name: name}}]
	if r == nil {
		return nil, nil
	}
	return o.decode(t, r.version)
}

// decode returns nil for a version that does not exist. A pod has only its metadata and the parts that some rule reads.
func (o *objects) decode(t *objectType, v version) (eventlog.Object, error) {
	if !v.exists() {
		return nil, nil
	}
	if t != podType {
		value := t.kind.New()
		return value, errors.Wrapf(value.Unmarshal(v.raw), "decoding a %s", t.kind)
	}
	pod := &corev1.Pod{}
	parts := o.partsOf(v)
	err := errors.Join(pod.ObjectMeta.Unmarshal(parts.Metadata), pod.Spec.Unmarshal(parts.Spec), pod.Status.Unmarshal(parts.Status))
	return pod, errors.Wrap(err, "decoding a pod")
}

// samePod reports whether two versions of a pod would be decoded alike.
func (o *objects) samePod(before, after version) bool {
	a, b := o.partsOf(before), o.partsOf(after)
	return bytes.Equal(a.Metadata, b.Metadata) && bytes.Equal(a.Spec, b.Spec) && bytes.Equal(a.Status, b.Status)
}

// partsOf leaves out the parts of a pod that no rule reads.
func (o *objects) partsOf(pod version) projector.PodPeek {
	parts, _ := projector.PeekPod(pod.raw) // versionOf has refused bytes that cannot be cut up
	if o.podParts&inSpec == 0 {
		parts.Spec = nil
	}
	if o.podParts&inStatus == 0 {
		parts.Status = nil
	}
	return parts
}

// placedPods returns the keys of the pods that are on a node, sorted.
func (o *objects) placedPods() (keys []eventlog.Key) {
	for id, r := range o.records {
		if r.node != "" {
			keys = append(keys, id.key)
		}
	}
	slices.SortFunc(keys, eventlog.Key.Compare)
	return keys
}
