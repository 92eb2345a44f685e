package recorder

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// shorten has a change logged as a delta, which must name a pod's controller if that is new.
func shorten(o *eventlog.Observed, previous []byte) {
	o.Shorten(previous)
	if o.Kind != eventlog.KindPod || len(o.Delta) == 0 || sameMetadata(previous, o.Object) {
		return
	}
	now := controllerIn(o.Object)
	if now == nil {
		return
	}
	if old := controllerIn(previous); old == nil || old.Kind != now.Kind || old.Name != now.Name {
		o.AdopterKind = now.Kind
		o.AdopterName = now.Name
	}
}

// sameMetadata compares the first field of two objects.
func sameMetadata(a, b []byte) bool {
	_, _, size := protowire.ConsumeField(a)
	return size > 0 && bytes.HasPrefix(b, a[:size])
}

func controllerIn(object []byte) *metav1.OwnerReference {
	var partial metav1.PartialObjectMetadata
	if err := partial.Unmarshal(object); err != nil {
		return nil
	}
	return metav1.GetControllerOfNoCopy(&partial)
}
