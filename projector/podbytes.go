package projector

import (
	"slices"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
)

// Field numbers in Kubernetes' protobuf of a Pod, a PodSpec and a PodStatus.
const (
	fieldMetadata, fieldSpec, fieldStatus = 1, 2, 3
	fieldNodeName                         = 10
	fieldPhase                            = 1
)

// podBytes is a pod's logged bytes in parts, so that replicas share the spec, which is
// most of them, and a pod's versions share the metadata.
type podBytes struct {
	metadata string // with its tag and length
	spec     *Spec
	node     string
	status   string
	size     int // of the logged bytes
}

// appendTo appends the encoding of the whole pod.
func (b *podBytes) appendTo(raw []byte) []byte {
	raw = b.appendBeforeStatus(raw, b.node)
	return append(appendHeader(raw, fieldStatus, len(b.status)), b.status...)
}

func (b *podBytes) appendBeforeStatus(raw []byte, node string) []byte {
	spec := b.spec
	raw = append(raw, b.metadata...)
	raw = appendHeader(raw, fieldSpec, len(spec.bytes)+protowire.SizeTag(fieldNodeName)+protowire.SizeBytes(len(node)))
	raw = append(raw, spec.bytes[:spec.nodeNameAt]...)
	raw = append(appendHeader(raw, fieldNodeName, len(node)), node...)
	return append(raw, spec.bytes[spec.nodeNameAt:]...)
}

// Size returns the length of the pod's logged bytes.
func (p *Pod) Size() int { return p.pod.size }

// AppendBound appends the pod as it would be logged once it has this node and status. It reuses the
// logged bytes, which spares a simulation from encoding the metadata and the spec of every pod again.
func (p *Pod) AppendBound(raw []byte, node string, status *corev1.PodStatus) ([]byte, error) {
	const headers = 16 // room for the tags and lengths
	statusSize := status.Size()
	raw = slices.Grow(raw, len(p.pod.metadata)+len(p.Spec.bytes)+len(node)+statusSize+headers)
	raw = appendHeader(p.pod.appendBeforeStatus(raw, node), fieldStatus, statusSize)
	raw = slices.Grow(raw, statusSize)[:len(raw)+statusSize]
	_, err := status.MarshalToSizedBuffer(raw)
	return raw, errors.WithStack(err)
}

func appendHeader(message []byte, number protowire.Number, size int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(message, number, protowire.BytesType), uint64(size))
}

// protoField is a length-delimited protobuf field; the zero value is an absent one.
type protoField struct {
	start        int
	whole, value []byte
}

// around returns what comes before and after the field in its message.
func (f protoField) around(message []byte) (before, after []byte) {
	return message[:f.start], message[f.start+len(f.whole):]
}

// podParts is an encoded pod, cut up so that each part can be decoded or reused alone.
type podParts struct {
	metadata     protoField
	spec, status []byte
}

func splitPod(raw []byte) (podParts, error) {
	metadata, errMetadata := findField(raw, fieldMetadata)
	spec, errSpec := findField(raw, fieldSpec)
	status, errStatus := findField(raw, fieldStatus)
	return podParts{metadata: metadata, spec: spec.value, status: status.value}, errors.Join(errMetadata, errSpec, errStatus)
}

func findField(message []byte, number protowire.Number) (protoField, error) {
	for start := 0; start < len(message); {
		found, kind, size := protowire.ConsumeField(message[start:])
		if size < 0 {
			return protoField{}, errors.WithStack(protowire.ParseError(size))
		}
		if found == number && kind == protowire.BytesType {
			whole := message[start : start+size]
			_, _, tagSize := protowire.ConsumeTag(whole)
			value, _ := protowire.ConsumeBytes(whole[tagSize:])
			return protoField{start: start, whole: whole, value: value}, nil
		}
		start += size
	}
	return protoField{}, nil
}
