package projector

import (
	"bytes"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
)

// Spec stands for a pod's spec without its node. Pods whose logged specs are equal
// share one, so it is decoded once and its address names a class of like pods.
type Spec struct {
	sample *corev1.Pod // the one decoded last; a copy of its spec would be nearly as large
	bytes  string
	users  int
}

// specs holds each distinct Spec for as long as some pod uses it.
type specs struct {
	byBytes    map[string]*Spec
	scratch    []byte
	lastStatus podStatus
}

// decodePod decodes raw, reusing the metadata of the version before where it
// is unchanged. The caller releases the Spec when the version is replaced.
func (t *specs) decodePod(raw []byte, before *Pod, early Predecoded) (*corev1.Pod, *Spec, error) {
	parts, err := splitPod(raw)
	if err != nil {
		return nil, nil, err
	}
	pod, predecoded := early.value.(*corev1.Pod)
	if !predecoded {
		pod = &corev1.Pod{}
		if err := t.lastStatus.decode(parts.status, &pod.Status); err != nil {
			return nil, nil, errors.Wrap(err, "status")
		}
	}
	sameMetadata := before != nil && bytes.HasPrefix(before.Raw, parts.metadata.whole) && len(parts.metadata.whole) > 0
	if sameMetadata {
		pod.ObjectMeta = before.Value.ObjectMeta
	} else if !early.hasMetadata {
		if err := pod.ObjectMeta.Unmarshal(parts.metadata.value); err != nil {
			return nil, nil, errors.Wrap(err, "metadata")
		}
	}
	spec, err := t.acquire(parts.spec, &pod.Spec)
	if err != nil {
		return nil, nil, errors.Wrap(err, "spec")
	}
	if spec.sample != nil && !sameMetadata {
		shareMetadata(pod, spec.sample)
	}
	spec.sample = pod
	return pod, spec, nil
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
		spec = &Spec{bytes: string(t.scratch)}
		t.byBytes[spec.bytes] = spec
	}
	decoded.NodeName = string(name.value)
	spec.users++
	return spec, nil
}

func (t *specs) release(spec *Spec) {
	spec.users--
	if spec.users == 0 {
		delete(t.byBytes, spec.bytes)
	}
}
