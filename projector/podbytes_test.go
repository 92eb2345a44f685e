package projector

import (
	"bytes"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestBoundGivesTheBytesThatEncodingWould(t *testing.T) {
	// Around 127 bytes, a length takes a second byte.
	for length := range 254 {
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c"}}, SchedulerName: "berth"}}
		pod.Status.NominatedNodeName = "before"
		raw, errBefore := pod.Marshal()
		pod.Spec.NodeName, pod.Status = strings.Repeat("n", length), corev1.PodStatus{Reason: strings.Repeat("r", length)}
		want, errAfter := pod.Marshal()
		got, err := (&Pod{Object: &Object{Raw: raw}}).Bound(pod.Spec.NodeName, &pod.Status)
		if errBefore != nil || errAfter != nil || err != nil || !bytes.Equal(got, want) {
			t.Fatalf("with a name of %d bytes: %v\n%q, want\n%q", length, err, got, want)
		}
	}
}
