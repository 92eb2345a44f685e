package explain

import (
	"bytes"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/journal"
)

// versions goes through one pod's Observed events in order, since most hold only what changed.
// Only the latest version is kept: a large pod may have thousands.
type versions struct {
	raw     []byte
	pod     *corev1.Pod
	manager string // as logged with the latest version
}

// next returns the pod as an event leaves it. It is false after a deletion, and if the event cannot be read.
func (v *versions) next(o *eventlog.Observed) (*corev1.Pod, bool) {
	raw, err := o.Whole(v.raw)
	if err != nil {
		return nil, false
	}
	v.manager = o.Manager
	if v.pod == nil || !bytes.Equal(raw, v.raw) {
		v.raw = raw
		v.pod, _ = journal.Decode(o.WithObject(raw)).(*corev1.Pod)
	}
	return v.pod, v.pod != nil
}
