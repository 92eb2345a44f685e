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

// Bound returns the pod as it would be logged once it has this node and status. It reads only the logged bytes.
func (p *Pod) Bound(node string, status *corev1.PodStatus) ([]byte, error) {
	metadata, rest, errSplit := splitPod(p.Raw)
	name, errName := findField(rest.spec, fieldNodeName)
	if err := errors.Join(errSplit, errName); err != nil {
		return nil, err
	}
	const headers = 32 // room for the tags and lengths
	before, after, statusSize := rest.spec[:name.start], rest.spec[name.start+len(name.whole):], status.Size()
	specSize := len(before) + protowire.SizeTag(fieldNodeName) + protowire.SizeBytes(len(node)) + len(after)
	raw := append(make([]byte, 0, len(metadata.whole)+specSize+statusSize+headers), metadata.whole...)
	raw = append(appendHeader(raw, fieldSpec, specSize), before...)
	raw = append(append(appendHeader(raw, fieldNodeName, len(node)), node...), after...)
	raw = appendHeader(raw, fieldStatus, statusSize)
	_, err := status.MarshalToSizedBuffer(raw[len(raw) : len(raw)+statusSize])
	return raw[:len(raw)+statusSize], errors.WithStack(err)
}

func appendHeader(message []byte, number protowire.Number, size int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(message, number, protowire.BytesType), uint64(size))
}

// field is a length-delimited protobuf field; the zero value is an absent one.
type field struct {
	start        int
	whole, value []byte
}

type podParts struct{ spec, status []byte }

func splitPod(raw []byte) (field, podParts, error) {
	metadata, errMetadata := findField(raw, fieldMetadata)
	spec, errSpec := findField(raw, fieldSpec)
	status, errStatus := findField(raw, fieldStatus)
	return metadata, podParts{spec.value, status.value}, errors.Join(errMetadata, errSpec, errStatus)
}

func findField(message []byte, number protowire.Number) (field, error) {
	for start := 0; start < len(message); {
		found, kind, size := protowire.ConsumeField(message[start:])
		if size < 0 {
			return field{}, errors.WithStack(protowire.ParseError(size))
		}
		if found == number && kind == protowire.BytesType {
			whole := message[start : start+size]
			_, _, tagSize := protowire.ConsumeTag(whole)
			value, _ := protowire.ConsumeBytes(whole[tagSize:])
			return field{start, whole, value}, nil
		}
		start += size
	}
	return field{}, nil
}
