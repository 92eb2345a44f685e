package projector

import (
	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
)

// Field numbers in Kubernetes' protobuf of a Pod and of a PodSpec.
const (
	fieldMetadata, fieldSpec, fieldStatus = 1, 2, 3
	fieldNodeName                         = 10
)

// Bound returns the pod as it would be logged once it has this node and status. It splices the
// logged bytes, which spares a simulation from encoding the metadata and the spec of every pod again.
func (p *Pod) Bound(node string, status *corev1.PodStatus) ([]byte, error) {
	parts, errSplit := splitPod(p.Raw)
	name, errName := findField(parts.spec, fieldNodeName)
	if err := errors.Join(errSplit, errName); err != nil {
		return nil, err
	}
	const headers = 32 // room for the tags and lengths
	before, after := name.around(parts.spec)
	statusSize := status.Size()
	specSize := len(before) + protowire.SizeTag(fieldNodeName) + protowire.SizeBytes(len(node)) + len(after)
	raw := append(make([]byte, 0, len(parts.metadata.whole)+specSize+statusSize+headers), parts.metadata.whole...)
	raw = append(appendHeader(raw, fieldSpec, specSize), before...)
	raw = append(appendHeader(raw, fieldNodeName, len(node)), node...)
	raw = append(raw, after...)
	raw = appendHeader(raw, fieldStatus, statusSize)
	_, err := status.MarshalToSizedBuffer(raw[len(raw) : len(raw)+statusSize])
	return raw[:len(raw)+statusSize], errors.WithStack(err)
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
