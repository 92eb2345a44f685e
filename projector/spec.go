package projector

import (
	"bytes"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
)

// Spec stands for a pod's spec without its node. Pods whose logged specs are equal
// share one, so it is decoded once and its address names a class of like pods.
type Spec struct {
	sample     *corev1.Pod // the one decoded last; a copy of its spec would be nearly as large
	bytes      string
	nodeNameAt int // where in bytes the node's name belongs
	users      int
}

// specs holds each distinct Spec for as long as some pod uses it.
type specs struct {
	byBytes         map[string]*Spec
	scratch         []byte
	lastStatus      podStatus
	lastStatusBytes string // unlike lastStatus, it follows the predecoded pods too

	// During a trial a Spec outlasts its last user, who may come back and must then find the same address.
	keepUnused bool
	unused     map[*Spec]struct{}
}

// decodePod decodes an object's bytes, reusing the metadata of the version before where it is unchanged,
// and replaces them by copies of their parts. The caller releases the Spec when the version is replaced.
func (t *specs) decodePod(object *Object, before *Pod, early Predecoded) (*corev1.Pod, error) {
	parts, err := splitPod(object.raw)
	if err != nil {
		return nil, err
	}
	if t.lastStatusBytes != string(parts.status) {
		t.lastStatusBytes = string(parts.status)
	}
	pod, predecoded := early.value.(*corev1.Pod)
	if !predecoded {
		pod = &corev1.Pod{}
		if err := t.lastStatus.decode(t.lastStatusBytes, &pod.Status); err != nil {
			return nil, errors.Wrap(err, "status")
		}
	}
	kept := &podBytes{status: t.lastStatusBytes, size: len(object.raw)}
	sameMetadata := before != nil && before.pod.metadata == string(parts.metadata.whole)
	if sameMetadata {
		kept.metadata = before.pod.metadata
		pod.ObjectMeta = before.Value.ObjectMeta
	} else {
		kept.metadata = string(parts.metadata.whole)
		if !early.hasMetadata {
			if err := pod.ObjectMeta.Unmarshal(parts.metadata.value); err != nil {
				return nil, errors.Wrap(err, "metadata")
			}
		}
		shareNames(pod, object.Ref)
	}
	kept.spec, err = t.acquire(parts.spec, &pod.Spec)
	if err != nil {
		return nil, errors.Wrap(err, "spec")
	}
	if kept.spec.sample != nil && !sameMetadata {
		shareMetadata(pod, kept.spec.sample)
	}
	kept.spec.sample = pod
	kept.node = pod.Spec.NodeName
	object.pod = kept
	// The parts give what Kubernetes' encoder writes. Bytes in any other form are kept as they are, since the digest covers them.
	t.scratch = kept.appendTo(t.scratch[:0])
	if bytes.Equal(t.scratch, object.raw) {
		object.raw = nil
	} else {
		object.raw = bytes.Clone(object.raw)
	}
	return pod, nil
}

// acquire fills in decoded and returns its Spec. If an equal spec is known, decoded shares that one's slices and maps.
func (t *specs) acquire(raw []byte, decoded *corev1.PodSpec) (*Spec, error) {
	name, err := findField(raw, fieldNodeName)
	if err != nil {
		return nil, err
	}
	before, after := name.around(raw)
	t.scratch = append(append(t.scratch[:0], before...), after...)
	spec := t.byBytes[string(t.scratch)]
	if spec != nil {
		*decoded = spec.sample.Spec
	} else {
		if err := decoded.Unmarshal(t.scratch); err != nil {
			return nil, errors.WithStack(err)
		}
		spec = &Spec{bytes: string(t.scratch), nodeNameAt: name.start}
		t.byBytes[spec.bytes] = spec
	}
	decoded.NodeName = string(name.value)
	spec.users++
	return spec, nil
}

func (s *State) releaseSpec(spec *Spec) {
	s.specs.count(spec, -1)
	s.saveSpecUse(spec, -1)
}

func (t *specs) count(spec *Spec, change int) {
	spec.users += change
	switch {
	case spec.users > 0:
	case t.keepUnused:
		t.unused[spec] = struct{}{}
	default:
		delete(t.byBytes, spec.bytes)
	}
}

// dropUnused is called when the outermost trial has ended.
func (t *specs) dropUnused() {
	t.keepUnused = false
	for spec := range t.unused {
		t.count(spec, 0)
	}
	clear(t.unused)
}
