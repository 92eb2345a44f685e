package projector

import (
	"cmp"
	"encoding/binary"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Pod returns the pod that an entry holds, with its bytes not decoded, or nil. Its Version may not be the newest.
func (e Entry) Pod() *Object {
	if len(e.Key) < 2 || e.Key[0] != tableObjects || eventlog.Kind(e.Key[1]) != eventlog.KindPod {
		return nil
	}
	pod := &Object{}
	c := wire.Reader(e.Value)
	pod.code(c)
	if c.Err() != nil {
		return nil
	}
	return pod
}

// OpenDecision returns the number of the open decision that an entry holds, or 0.
func (e Entry) OpenDecision() uint64 {
	if len(e.Key) != 9 || e.Key[0] != tableOpen {
		return 0
	}
	return binary.BigEndian.Uint64(e.Key[1:])
}

// PodPeek is a logged pod cut into its encoded parts, with the two fields that say whether it is on a node.
type PodPeek struct {
	Metadata, Spec, Status []byte
	NodeName, Phase        []byte
}

// PeekPod decodes nothing, and returns parts of raw.
func PeekPod(raw []byte) (PodPeek, error) {
	parts, err := splitPod(raw)
	node, errNode := findField(parts.spec, fieldNodeName)
	phase, errPhase := findField(parts.status, fieldPhase)
	peek := PodPeek{Metadata: parts.metadata.value, Spec: parts.spec, Status: parts.status, NodeName: node.value, Phase: phase.value}
	return peek, cmp.Or(err, errNode, errPhase)
}
