package projector

import (
	"bytes"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
)

// Spec stands for a pod's spec without its node. Pods whose logged specs are equal
// share one, so it is decoded once and its address names a class of like pods.
type Spec struct {
	sample *corev1.PodSpec // of the pod decoded last; a copy would weigh as much as a pod
	bytes  string
	users  int
}

type specs struct {
	byBytes map[string]*Spec
	scratch []byte
}

// decodePod decodes raw, reusing the metadata of the version before where it
// is unchanged. The caller releases the Spec when the version is replaced.
func (t *specs) decodePod(raw []byte, before *Pod, draft Predecoded) (*corev1.Pod, *Spec, error) {
	metadata, rest, err := splitPod(raw)
	if err != nil {
		return nil, nil, err
	}
	pod, drafted := draft.value.(*corev1.Pod)
	if !drafted {
		pod = &corev1.Pod{}
		if err := pod.Status.Unmarshal(rest.status); err != nil {
			return nil, nil, errors.Wrap(err, "status")
		}
	}
	if before != nil && bytes.HasPrefix(before.Raw, metadata.whole) && len(metadata.whole) > 0 {
		pod.ObjectMeta = before.Value.ObjectMeta
	} else if !draft.hasMetadata {
		if err := pod.ObjectMeta.Unmarshal(metadata.value); err != nil {
			return nil, nil, errors.Wrap(err, "metadata")
		}
	}
	spec, err := t.acquire(rest.spec, &pod.Spec)
	if err != nil {
		return nil, nil, errors.Wrap(err, "spec")
	}
	return pod, spec, nil
}

func (t *specs) acquire(raw []byte, decoded *corev1.PodSpec) (*Spec, error) {
	name, err := findField(raw, fieldNodeName)
	if err != nil {
		return nil, err
	}
	t.scratch = append(append(t.scratch[:0], raw[:name.start]...), raw[name.start+len(name.whole):]...)
	spec := t.byBytes[string(t.scratch)]
	if spec != nil {
		*decoded = *spec.sample
	} else {
		if err := decoded.Unmarshal(t.scratch); err != nil {
			return nil, errors.WithStack(err)
		}
		spec = &Spec{bytes: string(t.scratch)}
		t.byBytes[spec.bytes] = spec
	}
	decoded.NodeName, spec.sample = string(name.value), decoded
	spec.users++
	return spec, nil
}

func (t *specs) release(spec *Spec) {
	if spec.users--; spec.users == 0 {
		delete(t.byBytes, spec.bytes)
	}
}
