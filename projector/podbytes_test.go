package projector

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

func TestBoundGivesTheBytesThatEncodingWould(t *testing.T) {
	// Around 127 bytes, a length takes a second byte.
	for length := range 254 {
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c"}}, SchedulerName: "berth"}}
		pod.Status.NominatedNodeName = "before"
		raw, errBefore := pod.Marshal()
		pod.Spec.NodeName, pod.Status = strings.Repeat("n", length), corev1.PodStatus{Reason: strings.Repeat("r", length)}
		want, errAfter := pod.Marshal()
		got, err := foldPod(t, raw).AppendBound(nil, pod.Spec.NodeName, &pod.Status)
		if errBefore != nil || errAfter != nil || err != nil || !bytes.Equal(got, want) {
			t.Fatalf("with a name of %d bytes: %v\n%q, want\n%q", length, err, got, want)
		}
	}
}

// foldPod folds a pod that has these bytes.
func foldPod(t *testing.T, raw []byte) *Pod {
	f := newFolder(t)
	ref := eventlog.Ref{Key: eventlog.Key{Namespace: "default", Name: "p"}, UID: "uid"}
	f.emit(&eventlog.Observed{Kind: eventlog.KindPod, Op: eventlog.OpAdded, Ref: ref, Version: 1, Object: raw})
	return f.Pod(ref.Key)
}

func TestAPodGivesBackTheBytesThatWereLogged(t *testing.T) {
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: corev1.PodSpec{NodeName: "a", SchedulerName: "berth"}}
	encoded, err := pod.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	metadata, err := findField(encoded, fieldMetadata)
	if err != nil {
		t.Fatal(err)
	}
	for name, raw := range map[string][]byte{
		"as encoded":       encoded,
		"metadata last":    slices.Concat(encoded[len(metadata.whole):], metadata.whole),
		"only metadata":    metadata.whole,
		"an unknown field": appendHeader(slices.Clone(encoded), 9, 0),
		"no bytes":         nil,
	} {
		given := slices.Clone(raw)
		got := foldPod(t, given)
		clear(given) // a simulation reuses them
		if !bytes.Equal(got.Raw(), raw) || got.Size() != len(raw) {
			t.Errorf("%s: got %q of size %d, want %q", name, got.Raw(), got.Size(), raw)
		}
	}
	if foldPod(t, encoded).raw != nil {
		t.Error("the bytes are kept beside their parts")
	}
}
